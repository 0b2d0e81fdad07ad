// Choosing a cell on the Heads page.
window.ipbp = window.ipbp || {};

ipbp.placeOf = (name) => name.split(".").map(Number);

ipbp.frameCell = (overview, label, layer, head) => {
  if (!overview) return dash_clientside.no_update;
  const { data, layout } = overview.figure;
  const x = data[0].x.indexOf(`${layer}.${head}`);
  const y = overview.labels.length === 1 ? 0 : overview.labels.indexOf(label);
  const line = { color: "#ff5c39", width: 2 };
  const frame = y < 0 ? [] : [{ type: "rect", x0: x - 0.8, x1: x + 0.8, y0: y - 0.55, y1: y + 0.55, line }];
  // Plotly writes a zoom into the axes that it is given, so it gets a copy.
  const framed = { ...structuredClone(layout), shapes: [...(layout.shapes || []), ...frame] };
  return { data, layout: { ...framed, uirevision: overview.labels.length } };
};

ipbp.chooseCell = (heatmap, map, _clicks, overview) => {
  const { no_update: same, callback_context: context } = dash_clientside;
  const source = context.triggered_id;
  if (!context.triggered[0]?.value) return [same, same, same];
  if (source.ranked) return [same, ...ipbp.placeOf(source.ranked)];
  // Dash ignores a click that repeats the last one, though the choice may have moved since.
  dash_clientside.set_props(source, { clickData: null });
  if (source === "heads-map") return [same, map.points[0].y, map.points[0].x];
  const { x, y } = heatmap.points[0];
  return [overview.labels[y] === "all" ? same : overview.labels[y], ...ipbp.placeOf(x)];
};
