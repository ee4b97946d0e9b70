import pytest

from hfd_ros import HfdError
from hfd_ros.model.card import open_model
from hfd_ros.training.recipe import Recipe, load_recipe
from hfd_ros.training.settings import TrainingSettings


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("stpes: 5", "stpes"),
        ("loss: {edges: 1}", "loss.edges"),
        ("architecture: {width: 3}", "architecture.width"),
        ("architecture: {cell_px: 5}", "cell_px is 5"),
        ("crop_px: [100, 256]", "100"),
        ("learning_rate: .inf", "learning_rate is inf"),
        ("distillation: {basis: morl}", "distillation.basis is 'morl'.*bior3.3"),
        ("distillation: {boundary: seam}", "'seam'.*padded"),
        ("distillation: {scales: [3]}", "is 3.*32"),
        ("photometric: {share: 0}", "photometric.share is 0.0; use a value above 0 and up to 1"),
        ("- a list", "mapping"),
        ("steps: 5\nbatch: 2\nsteps: 7", 'line 3: .*duplicate key "steps"'),
        ("loss:\n  log: 1\n  log: 2", 'line 3: .*duplicate key "log"'),
        ("loss: 3", "loss is 3; use a mapping of log"),
        ("steps: 2.5", "steps is 2.5; use a whole number"),
        ("steps:", "steps is None"),
        ("loss: {log: -1}", "loss.log is -1.0; use 0 or more"),
        ("crop_px: [64]", "length 2"),
        ("teacher: ''", "teacher is empty"),
        ("distillation: {scales: []}", "distillation.scales is empty"),
        ("start_from: null\nstart_share: 0.5", "from scratch has no weights"),
        ("steps: [", "YAML"),
    ],
)
def test_a_bad_recipe_is_named(tmp_path, text, named):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(HfdError, match=named):
        load_recipe(tmp_path / "recipe.yaml")


@pytest.mark.parametrize("text", ["", "# steps: 5\n\n", "---\n", "loss:\n  # log: 2\n"])
def test_a_recipe_or_a_section_of_only_comments_keeps_the_defaults(tmp_path, text):
    (tmp_path / "recipe.yaml").write_text(text)
    assert load_recipe(tmp_path / "recipe.yaml") == Recipe()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_is_read_as_people_save_it(tmp_path, encoding):
    text = (
        "learning_rate: 1e-4\r\nsteps: 10_000\r\nbatch: '4'\r\ncompile: yes\r\nstart_from: 2024\r\nlicence: \u00a9\r\n"
    )
    (tmp_path / "recipe.yaml").write_bytes(text.encode(encoding))
    wanted = Recipe(learning_rate=1e-4, steps=10000, batch=4, compile=True, start_from="2024", licence="\u00a9")
    assert load_recipe(tmp_path / "recipe.yaml") == wanted


def test_options_override_the_recipe_only_where_they_are_given(tmp_path):
    (path := tmp_path / "recipe.yaml").write_text("steps: 7\nteacher: exact\nstart_from: lite")
    for given, wanted in (
        ({}, (7, "exact", "lite")),
        ({"steps": 9, "teacher": "none", "from_scratch": True}, (9, "none", None)),
    ):
        recipe = load_recipe(path, **TrainingSettings(("sim",), "model", **given).overrides)
        assert (recipe.steps, recipe.teacher, recipe.start_from) == wanted


@pytest.mark.parametrize("name", ["default", "lite", "open"])
def test_each_shipped_model_came_from_its_recipe(request, name):
    recipe, card = load_recipe(request.config.rootpath / f"config/recipes/{name}.yaml"), open_model(name).card
    keys = recipe.as_mapping()
    for key, value in card.training["recipe"].items():
        assert value.items() <= keys[key].items() if isinstance(value, dict) else value == keys[key]
    assert card.licence == recipe.licence
    rest = card.trained_on
    while recipe.start_from:
        rest, _, last = rest.rpartition(" Then fine-tuned on ")
        assert last == recipe.trained_on
        recipe = load_recipe(request.config.rootpath / f"config/recipes/{recipe.start_from}.yaml")
    assert (card.architecture, rest) == (recipe.architecture, recipe.trained_on)
