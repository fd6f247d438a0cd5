"""Makes the pictures in docs/images from the bundled configs: python docs/make_images.py"""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import gdrun

IMAGES = Path(__file__).parent / "images"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]

# The picture -> the command, its config or configs, and the figure that shows the lesson.
PICTURES = {
    "compare.png": (gdrun.compare, ["bgd", "sgd", "mbgd"], "loss.png"),
    "race.gif": (gdrun.compare, "rosenbrock", "path.gif"),
    "bgd.png": (gdrun.run, "bgd", "path.png"),
    "settling.gif": (gdrun.run, "curve", "path.gif"),
    "sgd.png": (gdrun.run, "sgd", "path.png"),
    "mbgd.png": (gdrun.compare, ["bgd", "sgd", "mbgd"], "path.png"),
    "momentum.png": (gdrun.compare, ["bgd", "momentum", "nesterov", "adam"], "loss.png"),
    "line.png": (gdrun.compare, "line", "path.png"),
    "bowl.png": (gdrun.run, "bowl", "surface.png"),
    "ellipse.png": (gdrun.run, "ellipse", "path.png"),
    "doubling.png": (gdrun.run, "doubling", "path.png"),
    "hill.png": (gdrun.run, "hill", "surface.png"),
    "saddle.png": (gdrun.compare, "saddle", "path.png"),
    "valleys.png": (gdrun.run, "valleys", "path.png"),
    "diverge.png": (gdrun.run, "diverge", "surface.png"),
    "rosenbrock.png": (gdrun.compare, "rosenbrock", "path.png"),
    "logistic.png": (gdrun.run, "logistic", "data.png"),
    "curve.png": (gdrun.run, "curve", "fit.png"),
    "scaling.png": (gdrun.compare, "scaling", "parameters.png"),
    "curvature.png": (gdrun.compare, "curvature", "path.png"),
    "conjugate.png": (gdrun.compare, "conjugate", "path.png"),
    "spectrum.png": (gdrun.run, "spectrum", "fit.png"),
    "beale.png": (gdrun.compare, "beale", "path.png"),
    "himmelblau.png": (gdrun.compare, "himmelblau", "path.png"),
    "classes.png": (gdrun.run, "classes", "data.png"),
    "spirals.png": (gdrun.compare, "spirals", "data.png"),
    "overfit.png": (gdrun.sweep, "overfit", "sweep.png"),
    "lasso.png": (gdrun.compare, "lasso", "loss.png"),
    "variance.png": (gdrun.compare, "variance", "loss.png"),
    "box.png": (gdrun.run, "box", "path.png"),
}


def shrink(figure: Path, picture: Path) -> None:
    """A smaller picture with a palette keeps the repository light."""
    with Image.open(figure) as image:
        small = image.convert("RGB").resize((image.width * 2 // 3, image.height * 2 // 3), Image.LANCZOS)
    small.quantize(256, kmeans=1, dither=Image.Dither.NONE).save(picture, optimize=True)


def film_sliders(picture: Path) -> None:
    """The page of the README's sweep, while its sliders are moved. It needs chromium."""
    over = {"step_size": "lin:0.0002:0.002:10", "optimizer.beta": "lin:0:0.95:20"}
    moves = [("step_size", 5), *(("optimizer.beta", at) for at in range(20))]
    moves += [("step_size", at) for at in (6, 7, 8, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 1, 2, 3, 4)]
    frames = []
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = gdrun.sweep("rosenbrock", over, max_iterations=200).save(scratch)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1340, "height": 800}, offline=True)
        page.goto((folder / "report.html").as_uri())
        for key, position in moves:
            page.get_by_label(key).fill(str(position))
            page.evaluate("document.activeElement.blur()")
            frames.append(Image.open(io.BytesIO(page.locator("#player").screenshot())).convert("RGB"))
    palette = frames[20].quantize(128, kmeans=1)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames[1:])
    durations = [1200 if at in (0, 19) else 220 for at in range(len(rest) + 1)]
    first.save(picture, save_all=True, append_images=rest, duration=durations, loop=0)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    film_sliders(IMAGES / "sliders.gif")
    for name, (command, config, figure) in PICTURES.items():
        with tempfile.TemporaryDirectory() as scratch:
            result = command(config)
            folder = result.save(scratch)
            if figure == "path.gif":
                result.plot(animate=True)
                (IMAGES / name).write_bytes((folder / figure).read_bytes())
            else:
                shrink(folder / figure, IMAGES / name)
        print(f"{name}: {(IMAGES / name).stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
