"""The Use page's parts each have settings of their own, which go into one address."""

from dash import Output, dcc


def settings_store(part: str) -> dcc.Store:
    """Whatever a callback puts here, through `settings_output`, joins the other parts' settings in the address."""
    return dcc.Store(id={"use-settings": part}, data={})


def settings_output(part: str) -> Output:
    return Output({"use-settings": part}, "data")
