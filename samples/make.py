"""Write the sample inputs beside this file, or into the folder that is given.

Nothing here uses warpmill, so the samples cannot share a fault with it.
"""

import colorsys
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 320, 240
CENTRE = np.array([WIDTH - 1, HEIGHT - 1]) / 2
CELL = 40
CAMERA_MATRIX = np.array([[260, 0, CENTRE[0]], [0, 260, CENTRE[1]], [0, 0, 1]])
DISTORTION = np.array([-0.32, 0.11, 0.001, -0.0005, 0.0])

INK, PAPER, RED, BLUE = (24, 28, 44), (250, 248, 240), (226, 48, 56), (36, 92, 220)
# Background, disc, letter, arrow and ball.
CLASS_COLOURS = [(0, 0, 0), (240, 200, 60), (60, 180, 110), RED, BLUE]
LETTER_F = [
    *[(134, 80), (192, 80), (192, 97), (153, 97), (153, 113)],
    *[(182, 113), (182, 129), (153, 129), (153, 162), (134, 162)],
]
ARROW = [(10, 10), (52, 16), (41, 27), (68, 54), (54, 68), (27, 41), (16, 52)]
BALL = (280, 200)

Colour = int | tuple[int, int, int]


def disc(centre: tuple[float, float], radius: float, scale: int) -> list[float]:
    return [(each + side * radius) * scale for side in (-1, 1) for each in centre]


def draw_shapes(
    draw: ImageDraw.ImageDraw, colours: list[Colour], ball: tuple[int, int], scale: int
) -> None:
    """No flip or turn maps these onto themselves."""
    draw.ellipse(disc((WIDTH / 2, HEIGHT / 2), 64, scale), colours[0])
    for outline, colour in zip((LETTER_F, ARROW), colours[1:3], strict=True):
        draw.polygon([(x * scale, y * scale) for x, y in outline], colour)
    draw.ellipse(disc(ball, 22, scale), colours[3])


def chart(ball: tuple[int, int] = BALL) -> np.ndarray:
    scale = 4  # drawn large and reduced, for smooth edges
    image = Image.new("RGB", (WIDTH * scale, HEIGHT * scale), INK)
    draw = ImageDraw.Draw(image)
    for top in range(0, HEIGHT, CELL):
        for left in range(0, WIDTH, CELL):
            rgb = colorsys.hls_to_rgb(left / WIDTH, 0.56 + 0.36 * top / HEIGHT, 0.85)
            box = [(left + 1) * scale, (top + 1) * scale]
            box += [(left + CELL - 1) * scale - 1, (top + CELL - 1) * scale - 1]
            draw.rectangle(box, tuple(round(255 * each) for each in rgb))
    for radius, colour in ((104, INK), (84, PAPER), (66, INK)):
        draw.ellipse(disc((WIDTH / 2, HEIGHT / 2), radius, scale), None, colour, 3 * scale)
    draw_shapes(draw, [PAPER, INK, INK, BLUE], ball, scale)
    return np.asarray(image.reduce(scale))


def labels() -> Image.Image:
    image = Image.new("P", (WIDTH, HEIGHT), 0)
    image.putpalette([level for colour in CLASS_COLOURS for level in colour])
    draw_shapes(ImageDraw.Draw(image), [1, 2, 3, 4], BALL, 1)
    return image


def pixel_positions(width: int = WIDTH, height: int = HEIGHT) -> np.ndarray:
    """(H,W,2) in x,y order."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(float)


def turned(points: np.ndarray, angle: np.ndarray | float) -> np.ndarray:
    x, y, cos, sin = points[..., 0], points[..., 1], np.cos(angle), np.sin(angle)
    return np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def barrel_map() -> np.ndarray:
    rays = (pixel_positions() - CENTRE) / np.linalg.norm(CENTRE)
    stretch = 0.85 + 0.45 * (rays**2).sum(axis=-1, keepdims=True)
    return (CENTRE + rays * stretch * np.linalg.norm(CENTRE)).astype(np.float32)


def swirl_flow() -> np.ndarray:
    offsets = pixel_positions() - CENTRE
    angle = 0.7 * np.exp(-(offsets**2).sum(axis=-1) / 80**2)
    return (turned(offsets, angle) - offsets).astype(np.float32)


@cache
def camera_map() -> np.ndarray:
    """For each pixel that the camera records, its place in the undistorted picture."""
    seen = pixel_positions().reshape(-1, 1, 2)
    rays = (seen - CENTRE) / CAMERA_MATRIX.diagonal()[:2]
    for _ in range(50):  # each round moves a ray by what its projection still misses
        points = np.concatenate([rays, np.ones_like(rays[..., :1])], axis=-1)
        landed, _ = cv2.projectPoints(points, np.zeros(3), np.zeros(3), CAMERA_MATRIX, DISTORTION)
        rays += (seen - landed) / CAMERA_MATRIX.diagonal()[:2]
    ideal = (rays * CAMERA_MATRIX.diagonal()[:2] + CENTRE).reshape(HEIGHT, WIDTH, 2)
    return (np.rint(ideal * 32) / 32).astype(np.float32)  # OpenCV 4 would snap it, and 5 would not


def through_camera(picture: np.ndarray) -> np.ndarray:
    x, y = cv2.split(camera_map())
    # In floats, as OpenCV's versions round ties between bytes differently.
    seen = cv2.remap(picture.astype(np.float32), x, y, cv2.INTER_LINEAR, borderValue=INK)
    return np.rint(seen).astype(np.uint8)


def camera_file() -> str:
    lines = ["%YAML:1.0", "---", f"image_width: {WIDTH}", f"image_height: {HEIGHT}"]
    matrices = {"camera_matrix": CAMERA_MATRIX, "distortion_coefficients": DISTORTION[None]}
    for name, matrix in matrices.items():
        lines += [f"{name}: !!opencv-matrix", f"   rows: {matrix.shape[0]}"]
        lines += [f"   cols: {matrix.shape[1]}", "   dt: d", f"   data: {matrix.ravel().tolist()}"]
    return "\n".join([*lines, ""])


def feature_tensor() -> np.ndarray:
    """NCHW waves: the direction changes with the channel and the phase with the batch item."""
    item, channel, y, x = np.indices((4, 8, 16, 16))
    along = x * np.cos(channel * np.pi / 8) + y * np.sin(channel * np.pi / 8)
    return np.sin(0.6 * along + item).astype(np.float32)


def turning_grid() -> np.ndarray:
    """Each batch item turns 15 degrees more than the last."""
    points = (2 * pixel_positions(12, 12) + 1) / 12 - 1
    return np.stack([turned(points, np.radians(15 * item)) for item in range(4)]).astype(np.float32)


def boxes() -> np.ndarray:
    """The arrow, the disc, the ball, and the disc mirrored, as y0, x0, y1, x1."""
    corners = [(0, 0, 0.33, 0.33), (0.2, 0.2, 0.8, 0.8), (0.7, 0.7, 1, 1), (0.2, 0.8, 0.8, 0.2)]
    return np.array(corners, np.float32)


def write_samples(folder: Path) -> None:
    (folder / "frames").mkdir(parents=True, exist_ok=True)
    pictures = {"chart.png": chart(), "distorted.png": through_camera(chart())}
    for number, ball in enumerate([(40, 200), (160, 212), (280, 160)]):
        pictures[f"frames/{number:03}.png"] = through_camera(chart(ball))
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / name, optimize=True)
    labels().save(folder / "labels.png", bits=8)
    np.save(folder / "lens.npy", barrel_map())
    np.save(folder / "tensor.npy", feature_tensor())
    np.save(folder / "grid.npy", turning_grid())
    np.save(folder / "boxes.npy", boxes())
    cv2.writeOpticalFlow(str(folder / "flow.flo"), swirl_flow())
    (folder / "camera.yml").write_text(camera_file())


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
