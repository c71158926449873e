from navkit._pyinstaller import kernel_imports

hiddenimports = kernel_imports()
# A game that draws with one of these imports it itself. The others must not come along.
excludedimports = ["arcade", "panda3d", "pygame"]
