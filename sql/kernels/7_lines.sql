--- One row is a line of a kernel's source at which Nsight Compute's sampler found warps, over all launches.
--- file: The path with which the source was compiled, with ~ for a home directory.
--- line: The line's number, from 1.
--- samples: How often a warp was found at the line.
--- share: Its fraction of the kernel's samples, 0 to 1. Code with no line information has the rest.
--- stall: What those warps most often waited for, such as long scoreboard. NULL where none waited.
--- stall_share: That reason's fraction of the line's samples, 0 to 1.
--- text: The line itself, where the report embeds its source.
--- key: run, kernel, file, line
CREATE OR REPLACE VIEW kernel_lines AS
WITH measures AS (
    SELECT run, kernel, file, line, measure, sum(value) AS value, min(text) AS text,
           CASE WHEN starts_with(measure, 'stall ') THEN measure[7:] END AS reason
    FROM _line_values JOIN _kernel_sources USING (file_id, shape) GROUP BY run, kernel, file, line, measure
), lines AS (
    SELECT run, kernel, file, line, max(value) FILTER (measure = 'samples') AS samples, min(text) AS text,
           min({'fewest': -value, 'reason': reason}) FILTER (reason IS NOT NULL) AS main
    FROM measures GROUP BY run, kernel, file, line
)
SELECT run, kernel, file, line, samples::BIGINT AS samples,
       samples / sum(samples) OVER (PARTITION BY run, kernel) AS share, main.reason AS stall,
       -main.fewest / samples AS stall_share, text, short_name
FROM lines JOIN _kernel_names USING (run, kernel) WHERE samples > 0 QUALIFY line IS NOT NULL;
