"""The text data sets against their real consumers: torchvision's jitter and torch's DataLoader.

    python checks/text_torch.py ICDAR_FOLDER

The Python that runs this needs Tilewright, torch and torchvision. It exits with 1 on a mismatch.
"""

import hashlib
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader
from torchvision.transforms import functional

from tilewright.augment.colour import ColourJitter
from tilewright.datasets.text import DbDataset, EastDataset
from tilewright.scenes.opening import open_scenes


def colour_matches(scenes):
    rng = np.random.default_rng(0)
    errors = {"PIL images": [], "uint8 tensors": []}
    for scene in scenes:
        picture = Image.open(scene.header.path).convert("RGB").crop((300, 100, 812, 612))
        change = ColourJitter().draw(rng)
        ours = change.planes(np.asarray(picture)).astype(int)
        for kind, theirs in zip(errors, (picture, functional.pil_to_tensor(picture)), strict=True):
            for step in change.order:
                theirs = getattr(functional, f"adjust_{step}")(theirs, getattr(change, step))
            theirs = theirs if torch.is_tensor(theirs) else functional.pil_to_tensor(theirs)
            errors[kind].append(np.abs(ours - theirs.numpy()).mean())
    for kind, found in errors.items():
        print(f"{kind}: {np.mean(found):.2f} grey levels off, worst image {max(found):.2f}")
    # With Pillow 13, torchvision's own two results lie over a level apart. We follow its tensors.
    return np.mean(errors["uint8 tensors"]) < 1


def three_epochs(dataset, **options):
    loader = DataLoader(dataset, batch_size=3, shuffle=True, **options)
    return [
        {hashlib.sha1(image.numpy()).digest() for batch in loader for image in batch.image}
        for _ in range(3)
    ]


def loaders_agree(scenes):
    expected = three_epochs(EastDataset(scenes, seed=1))
    passed = len(set.union(*expected)) == 3 * len(scenes)
    for start in torch.multiprocessing.get_all_start_methods():
        for persistent in (False, True):
            found = three_epochs(
                EastDataset(scenes, seed=1, cache=persistent),
                num_workers=2,
                persistent_workers=persistent,
                multiprocessing_context=start,
            )
            print(f"{start}, persistent {persistent}: same as with no workers: {found == expected}")
            passed &= found == expected
    for kind in (EastDataset, DbDataset):
        batch = next(iter(DataLoader(kind(scenes), batch_size=2)))
        print({name: tuple(part.shape) for name, part in batch._asdict().items()})
    return passed


if __name__ == "__main__":
    opened = open_scenes(Path(sys.argv[1]))
    sys.exit(not all([colour_matches(opened), loaders_agree(opened[:8])]))
