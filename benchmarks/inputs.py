"""Large synthetic inputs, from fixed seeds."""

import random
from pathlib import Path


def ncu(path: Path, launches: int, seed: int = 1) -> Path:
    """A details page with 50 metrics per launch, of 200 kernels."""
    rng = random.Random(seed)
    columns = "ID,Process ID,Process Name,Host Name,Kernel Name,Context,Stream,Block Size,Grid Size,Device,CC"
    units = ("%", "cycle", "Kbyte", "inst", "")
    metrics = [
        f'"Analysis Of Workload Part {index % 5}","Counter number {index}","{units[index % 5]}"' for index in range(49)
    ]
    metrics.insert(0, '"GPU Speed Of Light Throughput","Duration","us"')
    with path.open("w") as file:
        file.write("==PROF== Connected to process 4242 (python3)\n")
        file.write('"' + f"{columns},Section Name,Metric Name,Metric Unit,Metric Value".replace(",", '","') + '"\n')
        for launch in range(launches):
            kernel = f"void tile_{rng.randrange(200)}<float, 256, 32>(const float *, const float *, float *, int, int)"
            start = (
                f'"{launch}","4242","python3","127.0.0.1","{kernel}","1","7","(128, 1, 1)","(2048, 1, 1)","0","9.0",'
            )
            file.write("".join([f'{start}{metric},"{rng.uniform(1, 5000):,.2f}"\n' for metric in metrics]))
    return path
