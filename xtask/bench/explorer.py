"""Times the explorer in Chromium, from a slider's move until the new figure is laid out.

Usage: python xtask/bench/explorer.py EIGENFLOW CHROMIUM, with the paths of both programs.
"""

import statistics
import subprocess
import sys

from playwright.sync_api import sync_playwright

GOAL_MS = 50
SLIDERS = ("lambda", "time", "alpha", "alpha-prime", "noise")

SWEEP = """async (name) => {
    const slider = document.getElementById(name);
    const figure = slider.closest("section").querySelector("figure");
    const times = [];
    for (let stop = 0; stop <= 38; stop++) {
        const drawn = new Promise((resolve) =>
            new MutationObserver(resolve).observe(figure, { childList: true }));
        const start = performance.now();
        slider.value = Number(slider.min) + (slider.max - slider.min) * stop / 38;
        slider.dispatchEvent(new Event("input"));
        await drawn;
        figure.firstChild.getBBox();
        times.push(performance.now() - start);
        await new Promise((resolve) => setTimeout(resolve, 50));
    }
    return times;
}"""


def sweep(address: str, chromium: str) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for name in SLIDERS:
            page.goto(address, wait_until="networkidle")
            times = page.evaluate(SWEEP, name)
            within = sum(time <= GOAL_MS for time in times)
            print(
                f"{name:12} median {statistics.median(times):3.0f} ms, worst {max(times):3.0f} ms, "
                f"{within} of {len(times)} within {GOAL_MS} ms"
            )


def main(command: str, chromium: str) -> None:
    line = [command, "explore", "--no-open"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            sweep(server.stdout.readline().strip(), chromium)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
