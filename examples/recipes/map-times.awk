# Converts the column `time` of a CSV file from one clock to another, given the times of the sync edges on both clocks.

function stop(message) {
  print "map-times: " message >"/dev/stderr"
  exit 1
}

function abs(value) {
  return value < 0 ? -value : value
}

# A number in the sidecar of a file of edges, or "" if it has none.
function described(file, key,    line, value) {
  while ((getline line <(file ".json")) > 0) if (sub("^  \"" key "\": ", "", line) && line !~ /^null/) value = line + 0
  close(file ".json")
  return value
}

# Fills `times` with the rising edges, and `widths` with the time until each falls again.
function read_edges(file, times, widths,    count, line, cells) {
  getline line <file
  while ((getline line <file) > 0) {
    split(line, cells, ",")
    if (cells[4] + 0) times[++count] = cells[2] + 0
    else if (count && !(count in widths)) widths[count] = cells[2] - times[count]
  }
  return count + 0
}

# Finds the edges that both streams recorded. The offset between the clocks at the previous pair predicts where an edge
# lies in the other stream, and the first edge within half a period of that prediction is its partner.
function pair_edges(    from, to, from_widths, to_widths, from_count, to_count, offset, i, j,
                        first_i, first_j, spanned) {
  from_count = read_edges(from_file, from, from_widths)
  to_count = read_edges(to_file, to, to_widths)
  for (i = 2; i <= from_count; ++i) if (!half || from[i] - from[i - 1] < 2 * half) half = (from[i] - from[i - 1]) / 2
  j = 1
  for (i = 1; i <= from_count; ++i) {
    while (j <= to_count && to[j] <= from[i] + offset - half) ++j
    if (j > to_count || to[j] >= from[i] + offset + half) continue
    offset = to[j] - from[i]
    known[++pairs] = from[i]
    wanted[pairs] = to[j]
    if (pairs == 1) { first_i = i; first_j = j }
    spanned = 1 + (i - first_i > j - first_j ? i - first_i : j - first_j)
    if ((i in from_widths) && (j in to_widths) && disagree(from_widths[i], to_widths[j])) ++other_widths
  }
  if (pairs < 2) stop("the streams share fewer than two sync edges; check the bits")
  if (pairs < 0.8 * spanned || other_widths > 0.2 * pairs) stop("the two lines carry different pulses; check the bits")
}

# Whether two clocks cannot have measured the same interval. Each errs by a frame, and by less than a thousandth.
function disagree(from_s, to_s) {
  return abs(from_s - to_s) > 1e-3 * from_s + frames_s
}

function check_clocks(    i, from_start, to_start, edge_s) {
  for (i = 2; i <= pairs; ++i) {
    if (disagree(known[i] - known[i - 1], wanted[i] - wanted[i - 1]))
      stop("the edges at " known[i] " s are not those of one sync wave; check the bits and the files")
    if (known[i] - known[i - 1] > longest) longest = known[i] - known[i - 1]
  }
  from_start = described(from_file, "start_time")
  to_start = described(to_file, "start_time")
  # Clocks that were not calibrated drift apart from the start of the run.
  if (from_start != "" && to_start != "" && abs(from_start - to_start) >= half + 1e-4 * abs(from_start))
    stop("the recordings start at " from_start " s and " to_start " s of their run, more than half a period apart")
  # The streams of one run start within milliseconds of each other. A start of 0 says nothing of the run.
  edge_s = from_start + known[1]
  if (from_start + 0 > 0 && to_start + 0 > 0 && abs(edge_s - to_start - wanted[1]) > 0.05 + 1e-4 * edge_s)
    stop("the edges lie at different times of the run in the two recordings; check the bits and the files")
}

BEGIN {
  FS = OFS = ","
  frames_s = 2 / described(from_file, "rate") + 2 / described(to_file, "rate")
  pair_edges()
  check_clocks()
  last = 1
}

{ sub(/\r$/, "") }
!NF { next }

!column {
  for (i = 1; i <= NF; ++i) if ($i ~ /^(\357\273\277)?"?time"?$/) column = i
  if (!column) stop("the events have no column time")
  print
  next
}

{
  if ($column !~ /^ *[-+]?[0-9.]+([eE][-+]?[0-9]+)? *$/) stop("line " NR " has the time " $column)
  time = $column + 0
  if (time < known[1] - 3 * longest || time > known[pairs] + 3 * longest)
    stop("line " NR " has the time " $column ", but the shared sync edges reach only from " \
         known[1] " to " known[pairs] " s")
  while (last > 1 && time < known[last]) --last
  while (last < pairs - 1 && time >= known[last + 1]) ++last
  speed = (wanted[last + 1] - wanted[last]) / (known[last + 1] - known[last])
  $column = sprintf("%.9f", wanted[last] + (time - known[last]) * speed)
  print
}
