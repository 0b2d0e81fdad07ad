// Choosing a cell on the Heads page.
window.ipbp = window.ipbp || {};

ipbp.placeOf = (name) => name.split(".").map(Number);

ipbp.chooseCell = (heatmap, map, _clicks, overview) => {
  const { no_update: same, callback_context: context } = dash_clientside;
  const source = context.triggered_id;
  if (!context.triggered[0]?.value) return [same, same, same];
  if (source.ranked) return [same, ...ipbp.placeOf(source.ranked)];
  // Dash ignores a click that repeats the last one, though the choice may have moved since.
  dash_clientside.set_props(source, { clickData: null });
  if (source === "heads-map") return [same, ...ipbp.placeOf(map.points[0].text)];
  const { x, y } = heatmap.points[0];
  return [overview.labels[y] === "all" ? same : overview.labels[y], ...ipbp.placeOf(x)];
};
