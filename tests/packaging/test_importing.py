"""How the package is found: by Python in a checkout, and by tools that freeze a game."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import navkit

PACKAGE = Path(navkit.__file__).parent


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_source_that_hides_the_installed_package_says_so(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "navkit", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    code = "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'frozen' in f.__module__]"
    message = python(f"{code}\nimport navkit", tmp_path).stderr.splitlines()[-1]
    assert tmp_path.name in message
    assert "another folder" in message


def test_panda3d_s_freezer_finds_every_module_that_navkit_loads(tmp_path):
    tool = pytest.importorskip("direct.dist.FreezeTool")
    (tmp_path / "game.py").write_text("import navkit\n")
    code = f"""if True:
        import sys
        from {tool.__name__} import Freezer
        freezer = Freezer(path=[{str(PACKAGE.parent)!r}])
        freezer.addModule("__main__", filename="game.py")
        freezer.done()
        found = {{name for name, _ in [*freezer.getModuleDefs(), *freezer.extras]}}
        import navkit
        loaded = {{name for name in sys.modules if name.partition(".")[0] == "navkit"}}
        print("navkit._kernels.steering" in found, sorted(loaded - found))
    """
    result = python(code, tmp_path)
    assert result.stdout.splitlines()[-1:] == ["True []"], result.stderr
