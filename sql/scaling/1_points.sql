CREATE OR REPLACE VIEW _device_names AS
SELECT DISTINCT ON (1) lower(name) AS name, label, vendor FROM device_names ORDER BY 1, rowid DESC;

-- A grid size below 4 is a trial, and -1 means that none was set.
CREATE OR REPLACE VIEW _scaling_measurements AS
SELECT run, s.* FROM _files JOIN _scaling_samples s USING (file_id) WHERE grid_size >= 4;

CREATE OR REPLACE VIEW _scaling_means AS
SELECT run, code_path, backend, device, grid_size, count(*) AS n, avg(fps) AS fps
FROM _scaling_measurements GROUP BY ALL;

CREATE OR REPLACE MACRO _vendor_named_in(words_) AS CASE
    WHEN regexp_matches(words_, 'nvidia|geforce|\btesla\b|\bquadro\b') THEN 'nvidia'
    WHEN contains(words_, 'intel') AND regexp_matches(words_, 'graphics|\b(arc|iris|gpu)\b') THEN 'intel-gpu'
    WHEN contains(words_, 'intel') THEN 'intel-cpu'
    WHEN regexp_matches(words_, 'epyc|ryzen|threadripper') THEN 'amd-cpu'
    WHEN regexp_matches(words_, 'radeon|instinct|\bgfx\d') THEN 'amd-gpu'
    ELSE 'other' END;

--- One row is a series: a device under one backend and code path.
--- code_path: parallel or sequential.
--- backend: The backend as the file names it.
--- device: The device as the file names it.
--- label: The series' name for display, from device_names; distinct within the run.
--- vendor: nvidia, amd-gpu, amd-cpu, intel-cpu, intel-gpu or other.
--- points: At how many grid sizes it was measured.
--- mean_fps: The mean over those, frames per second.
--- rank: Its place by that mean, from 1 for the fastest.
--- key: run, code_path, backend, device
CREATE OR REPLACE VIEW scaling_series AS
WITH series AS (
    SELECT run, code_path, backend, device, count(*) AS points, avg(fps) AS mean_fps
    FROM _scaling_means GROUP BY ALL
), named AS (
    SELECT s.*, d.vendor AS own_vendor, lower(concat(device, ' ', d.label)) AS words,
           nullif(coalesce(c.label, code_path), '') AS path_label,
           nullif(coalesce(b.label, backend), '') AS backend_label,
           concat_ws(', ', path_label, backend_label, coalesce(d.label, device)) AS title
    FROM series s
    LEFT JOIN _device_names c ON c.name = lower(code_path)
    LEFT JOIN _device_names b ON b.name = lower(backend)
    LEFT JOIN _device_names d ON d.name = lower(device)
)
SELECT run, code_path, backend, device,
       title || CASE WHEN count(*) OVER (PARTITION BY run, title) > 1 THEN concat(' (', backend, ', ', device, ')')
                     ELSE '' END AS label,
       coalesce(lower(own_vendor), _vendor_named_in(words)) AS vendor,
       points, mean_fps,
       row_number() OVER (PARTITION BY run ORDER BY mean_fps DESC, backend, device, code_path) AS rank
FROM named;

--- One row is a series at a grid size of 4 or more.
--- grid_size: The simulation's grid size.
--- n: How many rows measured it.
--- fps: Their mean, frames per second.
--- speedup: fps over that of the sequential series at this grid size; the best ranked, where there are several.
--- key: run, code_path, backend, device, grid_size
CREATE OR REPLACE VIEW scaling_points AS
WITH points AS (
    SELECT run, code_path, backend, device, label, grid_size, n, fps, rank, vendor,
           min(rank) FILTER (code_path = 'sequential') OVER (PARTITION BY run) AS baseline
    FROM _scaling_means JOIN scaling_series USING (run, code_path, backend, device)
)
SELECT * EXCLUDE (baseline),
       fps / nullif(max(fps) FILTER (rank = baseline) OVER (PARTITION BY run, grid_size), 0) AS speedup
FROM points;
