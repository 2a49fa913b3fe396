#include "gst/batch/command.h"

#include <glib.h>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/input_file.h"

namespace dsp::batch {

const char* const usage = R"(usage: gst-dsp-run RECIPE INPUT... --out DIR [OPTION...] [PROPERTY=VALUE...]
       gst-dsp-run RECIPE INPUT --to FILE [--overwrite] [PROPERTY=VALUE...]

Runs RECIPE on every probe of every INPUT, which is a recording or a folder of them. Each gets a folder in DIR, with its
results, a log, and the picture quality.svg. Give the same command again to go on where it stopped.

  gst-dsp-run catgt week12/ --out clean --jobs 4
  gst-dsp-run sort mouse*/run_g0 --out sorted --split-shanks
  gst-dsp-run 'dspiir highpass=1 lowpass=40 ! dspreference' *.edf --out filtered

RECIPE is sort, spikeinterface, kilosort4, ibl-ap, ibl-lfp, catgt, quality (only the picture), or a line of your own
without its source.

  --out DIR       where the folders go
  --to FILE       instead, run one recording to this output, and write nothing else
  --jobs N        run N jobs at once; they share the cores
  --split-shanks  make a job of each shank
  --format TYPE   the type of the outputs: bin, dat, npy, wav or zarr for signals; csv, npy or sorting for events
  --overwrite     replace results that were made in another way, but never a curated sorting
  --dry-run       print each job's pipeline, and write nothing
  PROPERTY=VALUE  a property of dspfilesrc (such as stream-name, probe-file, start and stop), dspcontext or dspsort
  ELEMENT.PROPERTY=VALUE
                  a property of any element of the recipe, such as dspfilesink.gaps=fill
  --help          print this

The exit status is 0 if all jobs are done, with or without warnings, 1 if any failed, and 2 if the command is wrong.
)";

Command::Command(programs::Arguments words) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    const std::size_t sign = word.find('=');
    const std::string name = word.substr(0, sign);
    const auto value = [&] {
      std::string text = sign != std::string::npos ? word.substr(sign + 1)
                         : ++index < words.size()  ? words[index]
                                                   : "";
      if (text.empty() || text.starts_with("--")) fail(ErrorCode::settings, "{} needs a value", name);
      return text;
    };
    if (name == "--out") {
      folder = value();
    } else if (name == "--to") {
      file = value();
    } else if (name == "--format") {
      format = trimmed(value(), ".");
    } else if (name == "--jobs") {
      const std::string count = value();
      jobs = parse_number<std::size_t>(count).value_or(0);
      if (jobs == 0) fail(ErrorCode::settings, "--jobs {} is not a whole number from 1 up", count);
    } else if (word == "--split-shanks") {
      splits_shanks = true;
    } else if (word == "--overwrite" || word == "overwrite=true") {
      overwrite = true;
    } else if (word == "--dry-run") {
      is_dry_run = true;
    } else if (word.starts_with("--")) {
      fail(ErrorCode::settings, "{} is no option; see gst-dsp-run --help", word);
    } else if (recipe.empty()) {
      recipe = word;
    } else if (g_regex_match_simple(R"(^(\w[\w-]*\.)?[a-z][\w-]*=)", word.c_str(), G_REGEX_RAW, {}) &&
               !exists_at(word)) {
      if (word != "overwrite=false") properties.push_back({name, word.substr(sign + 1)});
    } else if (word == "!") {
      fail(ErrorCode::settings, "put the whole line in quotes, as one argument");
    } else {
      inputs.emplace_back(word);
    }
  }
  check();
}

void Command::check() const {
  if (inputs.empty()) fail(ErrorCode::settings, "give RECIPE and at least one INPUT; see gst-dsp-run --help");
  if (std::ranges::any_of(inputs, &std::filesystem::path::empty))
    fail(ErrorCode::settings, "an INPUT is empty");
  if (folder.empty() == file.empty()) fail(ErrorCode::settings, "give either --out DIR or --to FILE");
  if (!file.empty() && (inputs.size() > 1 || splits_shanks || jobs > 1 || !format.empty())) {
    fail(ErrorCode::settings,
         "--to runs one INPUT to one FILE; use --out DIR for more, and for --jobs, --split-shanks and "
         "--format");
  }
}

void print(std::FILE* to, const std::string& line) {
  std::fprintf(to, "%s\n", programs::printable(line).c_str());
  std::fflush(to);
}

}  // namespace dsp::batch
