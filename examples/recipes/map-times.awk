# Converts the column `time` of a CSV file from one clock to another, given the times of the sync edges on both clocks.

function stop(message) {
  print "map-times: " message >"/dev/stderr"
  exit 1
}

function read_edges(file, times,    count, line, cells) {
  getline line <file
  for (count = 0; (getline line <file) > 0; times[++count] = cells[2] + 0) split(line, cells, ",")
  return count
}

# Finds the edges that both streams recorded. The offset between the clocks at the previous pair predicts where an edge
# lies in the other stream, and the first edge within half a period of that prediction is its partner.
function pair_edges(    from, to, from_count, to_count, half, offset, i, j) {
  from_count = read_edges(from_file, from)
  to_count = read_edges(to_file, to)
  for (i = 2; i <= from_count; ++i) if (!half || from[i] - from[i - 1] < 2 * half) half = (from[i] - from[i - 1]) / 2
  j = 1
  for (i = 1; i <= from_count; ++i) {
    while (j <= to_count && to[j] <= from[i] + offset - half) ++j
    if (j > to_count || to[j] >= from[i] + offset + half) continue
    offset = to[j] - from[i]
    known[++pairs] = from[i]
    wanted[pairs] = to[j]
  }
  if (pairs < 2) stop("the streams share fewer than two sync edges; check the bits")
}

BEGIN {
  FS = OFS = ","
  pair_edges()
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
  while (last > 1 && time < known[last]) --last
  while (last < pairs - 1 && time >= known[last + 1]) ++last
  speed = (wanted[last + 1] - wanted[last]) / (known[last + 1] - known[last])
  $column = sprintf("%.9f", wanted[last] + (time - known[last]) * speed)
  print
}
