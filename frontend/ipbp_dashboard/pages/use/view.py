"""The Use page's parts each have settings of their own, which go into one address and into their own exports."""

from dash import Output, dcc
from plotly.graph_objects import Figure


def settings_store(part: str) -> dcc.Store:
    """Whatever a callback puts here, through `settings_output`, joins the other parts' settings in the address."""
    return dcc.Store(id={"use-settings": part}, data={})


def settings_output(part: str) -> Output:
    return Output({"use-settings": part}, "data")


def made_with(figure: Figure, **settings: object) -> Figure:
    """The figure's exports name these settings, and not the whole address."""
    named = {name: str(value) for name, value in settings.items() if value is not None}
    return Figure(figure).update_layout(meta={**figure.layout.meta, "settings": named})
