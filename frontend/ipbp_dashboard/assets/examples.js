// From a cell of a confusion matrix to its sentences.
window.ipbp = window.ipbp || {};

ipbp.showConfusion = (click, figure) => {
  if (!click) return;
  const { x, y } = click.points[0];
  const { gold, predicted } = figure.layout.meta;
  const query = new URLSearchParams(location.search);
  const kept = ["probe", "job", "pooling", "decoder", "orientation"].filter((name) => query.has(name)).map((name) => [name, query.get(name)]);
  ipbp.go(`${ipbp.root}/examples?${new URLSearchParams([...kept, ["label", gold[y]], ["predicted", predicted[x]]])}`);
};

ipbp.turnPage = (page) => {
  const step = { "examples-previous": -1, "examples-next": 1 }[dash_clientside.callback_context.triggered_id];
  if (step) scrollTo(0, 0);
  return step ? Math.max(0, page + step) : 0; // a changed filter starts again at the first page
};
