// Draws the page from its data. Names come from users' files, so only ever set them as text.
/* global document, uPlot, ResizeObserver */
"use strict";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56b4e9", "#555555"];
const CHARTS_AT_A_TIME = 16;
const ROWS_AT_A_TIME = 200;
const ROWS_WITHOUT_SEARCH = 30;
const CHART_HEIGHT = 190;
const GRID = { stroke: "#eceff4", width: 1 };
const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1], ["ms", 1e-3], ["µs", 1e-6], ["ns", 1e-9]];
const TIME_STEPS = [
  0.001, 0.01, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600,
  43200, ...[1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000, 20000, 50000].map((days) => days * 86400),
];
const LOG_TICKS = [
  1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 60, 600, 3600, 36000, 259200, 2592000, 2.592e7,
];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// In the largest unit of which `scale` has at least `least`.
function duration(seconds, scale = seconds, least = 2) {
  if (seconds === 0) return "0";
  const [unit, size] = UNITS.find(([, size]) => scale >= size * least * 0.999) ?? UNITS.at(-1);
  return `${+(seconds / size).toFixed(2)} ${unit}`;
}

// A backlog can be many times the cluster.
function percent(value, scale = value) {
  return scale < 1000 ? `${+value.toPrecision(4)}%` : `${(value / 100).toLocaleString("en", { maximumFractionDigits: 1 })}×`;
}

function timeAxis({ is_logarithmic }) {
  if (!is_logarithmic) {
    return { incrs: TIME_STEPS, space: 70, values: (plot, ticks) => ticks.map((it) => duration(it, ticks.at(-1), 4)) };
  }
  return {
    splits: (plot, axis, min, max) => LOG_TICKS.map(Math.log10).filter((it) => it >= min && it <= max),
    values: (plot, ticks) => ticks.map((it) => duration(10 ** it, 10 ** it, 1)),
  };
}

function drawChart(chart, figure) {
  const { first, step, points, is_logarithmic } = chart.x;
  // One more point ends the last span.
  const column = (value) => Array.from({ length: points + (is_logarithmic ? 0 : 1) }, (_, at) => value(at));
  const percents = (line) => column((at) => (line.values[Math.min(at, points - 1)] ?? 0) / 100);
  const data = [column((at) => first + at * step), ...chart.lines.map(percents)];
  const isAlone = chart.lines.every((line) => line.colour === 0);
  const series = chart.lines.map((line) => {
    const colour = line.is_dashed && isAlone ? "#333333" : COLOURS[line.colour % COLOURS.length];
    return {
      label: line.name,
      stroke: colour,
      fill: line.is_dashed || is_logarithmic ? undefined : `${colour}22`,
      dash: line.is_dashed ? [5, 4] : undefined,
      width: line.is_dashed ? 1 : 1.5,
      paths: uPlot.paths.stepped({ align: 1 }),
      points: { show: false },
      value: (plot, value) => (value === null ? "" : percent(value)),
    };
  });
  const time = {
    label: is_logarithmic ? "up to" : "at",
    value: (plot, value) => (value === null ? "" : duration(is_logarithmic ? 10 ** value : value)),
  };
  const plot = new uPlot({
    width: figure.clientWidth,
    height: CHART_HEIGHT,
    series: [time, ...series],
    legend: { markers: { dash: (plot, at) => (chart.lines[at - 1].is_dashed ? "dotted" : "solid") } },
    scales: { x: { time: false }, y: { range: (plot, min, max) => [0, max > 0 ? max * 1.05 : 100] } },
    axes: [
      { ...timeAxis(chart.x), grid: GRID, size: 32 },
      { grid: GRID, size: 60, values: (plot, ticks) => ticks.map((it) => percent(it, ticks.at(-1))) },
    ],
  }, data, figure);
  const observer = new ResizeObserver(() => plot.setSize({ width: figure.clientWidth, height: CHART_HEIGHT }));
  observer.observe(figure);
  return () => {
    observer.disconnect();
    plot.destroy();
  };
}

// Shows the first of the `items` that match a search, and more on request, so that a thousand
// queues draw as fast as ten. Returns the controls, and a function that shows them anew.
function browser({ items, nameOf, atATime, show }) {
  let count = atATime;
  const search = element("input", { type: "search", placeholder: "Find by name", ariaLabel: "Find by name" });
  const status = element("span");
  const more = element("button", { type: "button" }, "Show more");
  const update = () => {
    const wanted = search.value.trim().toLowerCase();
    const found = items().filter((it) => nameOf(it).toLowerCase().includes(wanted));
    const names = (list) => new Set(list.map(nameOf)).size.toLocaleString("en");
    show(found.slice(0, count));
    status.textContent = `${names(found.slice(0, count))} of ${names(found)}`;
    more.hidden = found.length <= count;
  };
  search.addEventListener("input", () => {
    count = atATime;
    update();
  });
  more.addEventListener("click", () => {
    count += atATime;
    update();
  });
  return { controls: element("div", { className: "controls" }, search, status, more), update };
}

function drawCharts(charts, section) {
  const grid = element("div", { className: "charts" });
  let drawn = [];
  const show = (shown) => {
    drawn.forEach((destroy) => destroy());
    const figures = shown.map((it) => element("figure", {}, element("figcaption", {}, it.title)));
    grid.replaceChildren(...figures);
    drawn = shown.map((chart, at) => drawChart(chart, figures[at]));
  };
  const views = [...new Set(charts.map((chart) => chart.view))].filter((view) => view !== null);
  if (views.length === 0) {
    section.append(grid);
    show(charts);
    return;
  }
  const choice = element("select", { ariaLabel: "Resource" }, ...views.map((it) => element("option", {}, it)));
  const items = () => charts.filter((chart) => chart.view === views[choice.selectedIndex]);
  const { controls, update } = browser({ items, nameOf: (it) => it.subject, atATime: CHARTS_AT_A_TIME, show });
  choice.addEventListener("change", update);
  controls.prepend(choice);
  section.append(controls, grid);
  update();
}

function drawTradeOff({ x_label, xs, labels, targets }, section) {
  const figure = section.appendChild(element("figure"));
  const labelAt = (x) => labels[xs.indexOf(x)] ?? "";
  const isOneSetting = labels.every((label, at) => Number(label) === xs[at]);
  const value = (plot, seconds) => (seconds === null ? "" : duration(seconds));
  const series = targets.flatMap(({ name }, at) => {
    const stroke = COLOURS[at % COLOURS.length];
    return [
      { label: name, stroke, width: 2, value, points: { show: xs.length <= 100 } },
      { label: "its bound", stroke, dash: [5, 4], value, points: { show: false } },
    ];
  });
  // Waits can run from 0 to days. The scale is then linear up to 10 s, and logarithmic beyond.
  const all = targets.flatMap((it) => [...it.seconds, ...it.bounds]).filter((it) => it !== null);
  const isWide = Math.max(...all) > 20 * Math.max(Math.min(...all), 1);
  const range = (plot, min, max) => [0, Math.max(max * (isWide ? 1.5 : 1.1), 10)];
  const logarithmic = {
    splits: (plot, axis, min, max) => [0, ...LOG_TICKS.filter((it) => it >= 10 && it <= max)],
    filter: (plot, ticks) => ticks,
    values: (plot, ticks) => ticks.map((it) => duration(it, it, 1)),
  };
  const size = () => ({ width: figure.clientWidth, height: 1.5 * CHART_HEIGHT });
  const plot = new uPlot({
    ...size(),
    series: [{ label: x_label, value: (plot, x) => labelAt(x) }, ...series],
    scales: { x: { time: false }, y: isWide ? { distr: 4, asinh: 10, range } : { range } },
    axes: [
      { label: x_label, grid: GRID, ...(isOneSetting ? {} : { values: (plot, ticks) => ticks.map(labelAt) }) },
      { ...(isWide ? logarithmic : timeAxis({})), grid: GRID, size: 64, space: 30 },
    ],
  }, [xs, ...targets.flatMap((it) => [it.seconds, it.bounds])], figure);
  new ResizeObserver(() => plot.setSize(size())).observe(figure);
}

function drawNodeMap({ title, step_seconds, seconds, nodes, lanes, jobs, queues }, section) {
  const colourOf = (queue) => COLOURS[queue % COLOURS.length];
  const [width, perNode] = [Math.max(1, Math.ceil(seconds / step_seconds)), lanes.length / nodes.length];
  const canvas = element("canvas", { width, height: lanes.length + nodes.length, role: "img", ariaLabel: `Jobs on nodes, ${title}` });
  canvas.style.height = `${Math.min(Math.max(nodes.length * 18, 120), 440)}px`;
  const context = canvas.getContext("2d");
  lanes.forEach((runs, lane) => {
    const y = lane + Math.floor(lane / perNode);
    let x = 0;
    for (const [length, job] of runs) {
      // Jobs of one queue differ in shade, and a node that is down has stripes.
      const shade = ["ff", "c8", "96"][job % 3];
      context.fillStyle = job >= 0 ? colourOf(jobs[job][1]) + shade : job === -2 && lane % 2 ? "#1c2330" : "#ffffff";
      context.fillRect(x, y, length, 1);
      x += length;
    }
  });
  const status = element("p", { className: "status" });
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const [x, y] = [(offsetX / canvas.clientWidth) * width, Math.floor((offsetY / canvas.clientHeight) * canvas.height)];
    const node = Math.min(Math.floor(y / (perNode + 1)), nodes.length - 1);
    let end = 0;
    const [, job] = lanes[node * perNode + Math.min(y % (perNode + 1), perNode - 1)]?.find(([length]) => (end += length) > x) ?? [0, -1];
    const what = job >= 0 ? `${jobs[job][0]} in ${queues[jobs[job][1]]}` : job === -2 ? "down" : "free";
    status.textContent = `${nodes[node]} at ${duration(x * step_seconds)}: ${what}`;
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => element("span", {}, duration(part * seconds, seconds)));
  const used = [...new Set(jobs.map(([, queue]) => queue))].sort((a, b) => a - b).slice(0, 2 * COLOURS.length);
  const key = used.map((queue) => element("span", { style: `border-color: ${colourOf(queue)}` }, queues[queue]));
  section.append(element("figure", { className: "nodes" }, element("figcaption", {}, title), canvas,
    element("div", { className: "ticks" }, ...ticks), element("div", { className: "key" }, ...key), status));
}

// The last figure of a cell, with times in seconds.
function figureOf(cell) {
  const [, number, unit] = /([+-]?[\d,.]*\d)\s*([a-zµ]*)[^\d]*$/.exec(cell) ?? [];
  const size = UNITS.find(([name]) => name === unit)?.[1] ?? 1;
  return number === undefined ? -Infinity : Number(number.replaceAll(",", "")) * size;
}

function drawTable({ header, rows }, section) {
  const body = element("tbody");
  const cell = (text, column) =>
    element("td", column === 0 ? { title: text } : { className: header[column] === "Verdict" ? text : "" }, text);
  const show = (shown) => body.replaceChildren(...shown.map((row) => element("tr", {}, ...row.map(cell))));
  const { controls, update } = browser({ items: () => rows, nameOf: (row) => row[0], atATime: ROWS_AT_A_TIME, show });
  const isLong = rows.length > ROWS_WITHOUT_SEARCH;
  const sortBy = (column) => {
    const sign = headings[column].ariaSort === "descending" ? 1 : -1;
    const byFigure = (a, b) => (column > 0 && figureOf(a) - figureOf(b)) || a.localeCompare(b, "en", { numeric: true });
    rows.sort((a, b) => sign * byFigure(a[column], b[column]));
    headings.forEach((it, at) => (it.ariaSort = at !== column ? null : sign < 0 ? "descending" : "ascending"));
    update();
  };
  const headings = header.map((text, column) =>
    element("th", {}, isLong ? element("button", { type: "button", onclick: () => sortBy(column) }, text) : text));
  const table = element("table", { className: header.length <= 4 ? "few" : "" }, element("thead", {}, element("tr", {}, ...headings)), body);
  section.append(...(isLong ? [controls] : []), element("div", { className: "table" }, table));
  update();
}

function drawPage({ title, answers, notes, sections }, main) {
  const paragraphs = (texts) => texts.map((text) => element("p", {}, text));
  document.title = title;
  main.append(element("h1", {}, title), ...answers.map((it) => element("p", { className: "answer" }, it)), ...paragraphs(notes));
  for (const { heading, notes, tables, charts, trade_offs, node_maps, code } of sections) {
    const section = main.appendChild(element("section", {}, element("h2", {}, heading), ...paragraphs(notes)));
    if (code !== null) section.append(element("pre", {}, code));
    trade_offs.forEach((chart) => drawTradeOff(chart, section));
    node_maps.forEach((map) => drawNodeMap(map, section));
    tables.filter((table) => table.rows.length > 0).forEach((table) => drawTable(table, section));
    if (charts.length > 0) drawCharts(charts, section);
  }
}

drawPage(JSON.parse(document.getElementById("data").textContent), document.querySelector("main"));
