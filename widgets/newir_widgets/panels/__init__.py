"""The views of a program, which are the tabs of one workbench."""

from newir_widgets.panels.kernels import KernelsPanel
from newir_widgets.panels.panel import Panel
from newir_widgets.panels.passes import PassesPanel
from newir_widgets.panels.profile import ProfilePanel
from newir_widgets.panels.program import ProgramPanel
from newir_widgets.panels.translation import TranslationPanel
from newir_widgets.panels.values import ValuesPanel

PANELS: dict[str, type[Panel]] = {
    panel.name: panel
    for panel in (ProgramPanel, TranslationPanel, PassesPanel, KernelsPanel, ProfilePanel, ValuesPanel)
}
