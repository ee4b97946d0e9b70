"""hfd train"""

import argparse
from pathlib import Path

from hfd_ros.cache_folder import cache_folder

HELP = "train a model, or fine-tune the shipped one"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="bags, data set folders, sample folders or sim")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the model folder to write")
    parser.add_argument("--overwrite", action="store_true", help="replace the model folder if it exists")
    parser.add_argument("--recipe", type=Path, metavar="YAML", help="training settings")
    parser.add_argument("--steps", type=int, help="instead of the recipe's")
    parser.add_argument("--validate", metavar="SOURCE", help="default: the last tenth of the first source")
    parser.add_argument("--cache", type=Path, default=cache_folder("samples"), help="where labelled samples are kept")


def run(args: argparse.Namespace) -> None:
    from hfd_ros.extras import needs_extra

    with needs_extra("train"):
        from hfd_ros.training.recipe import load_recipe
        from hfd_ros.training.run import train_model

    recipe = load_recipe(args.recipe, **({} if args.steps is None else {"steps": args.steps}))
    before, after = train_model(args.sources, args.validate, recipe, args.cache, args.out, args.overwrite)
    for name, errors in (("before", before), ("after", after)):
        print(f"{name:7}RMSE {errors['rmse_mm']:.0f} mm, MAE {errors['mae_mm']:.0f} mm on the validation views")
    print(f"wrote {args.out}")
