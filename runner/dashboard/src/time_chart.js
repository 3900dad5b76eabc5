// <time-chart> draws its `model` with Chart.js, but only while it is on the screen.
import { moment } from "./format.js";
import { timeLabel, timeTicks } from "./time_axis.js";

/**
 * @typedef {object} ChartModel
 * @property {number[]} times in Unix ms
 * @property {number} fromMs where the axis starts
 * @property {number} toMs
 * @property {number} stepMs times that are further apart have a gap between them
 * @property {{label: string, color: string, values: number[]}[]} lines a colour is a CSS variable's name
 * @property {{label: string, value: number}[]} levels of alerts, highest first
 * @property {(value: number) => string} format
 * @property {number} top the least that the axis reaches
 * @property {number} [tick] between its labels, where powers of ten do not suit
 */

/** @param {import("chart.js").Scale} axis */
function placeTimeTicks(axis) {
  axis.ticks = timeTicks(axis.min, axis.max, Math.min(8, axis.chart.width / 65)).map((value) => ({ value }));
}

/**
 * No line leads to such a step, so it needs a dot.
 * @type {(model: ChartModel, at: number) => boolean}
 */
const standsAlone = ({ times, stepMs }, at) =>
  times[at - 1] !== times[at] - stepMs && times[at + 1] !== times[at] + stepMs;

class TimeChart extends HTMLElement {
  /** @type {ChartModel | undefined} */
  #model;
  /** @type {import("chart.js").Chart<"line"> | undefined} */
  #chart;
  #visible = false;
  #observer = new IntersectionObserver(
    (entries) => {
      this.#visible = entries.at(-1)?.isIntersecting ?? false;
      this.#draw();
    },
    { rootMargin: "100%" },
  );

  /** @param {ChartModel} model */
  set model(model) {
    this.#model = model;
    this.#draw();
  }

  connectedCallback() {
    this.#observer.observe(this);
  }

  disconnectedCallback() {
    this.#observer.disconnect();
    this.#visible = false;
    this.#chart?.destroy();
    this.#chart = undefined;
    this.replaceChildren();
  }

  /** @param {string} variable */
  #color(variable) {
    return getComputedStyle(this).getPropertyValue(variable).trim();
  }

  #font() {
    const style = getComputedStyle(this);
    return { family: style.fontFamily, size: parseFloat(style.fontSize) };
  }

  #draw() {
    const model = this.#model;
    if (!model || !this.#visible) return;
    this.#chart ??= new Chart(this.appendChild(document.createElement("canvas")), {
      type: "line",
      data: { datasets: [] },
      options: this.#options(model),
      plugins: [{ id: "levels", afterDatasetsDraw: (chart) => this.#drawLevels(chart) }],
    });
    const { datasets } = this.#chart.data;
    datasets.length = Math.min(datasets.length, model.lines.length);
    const dotRadius = this.#font().size / 5;
    model.lines.forEach(({ label, color, values }, index) => {
      // A dataset that stays the same object keeps its tooltip open.
      Object.assign((datasets[index] ??= { data: [] }), {
        label,
        data: values.map((y, at) => ({ x: model.times[at], y })),
        borderColor: this.#color(color),
        backgroundColor: `${this.#color(color)}22`,
        fill: model.lines.length === 1,
        spanGaps: model.stepMs,
        pointRadius: values.map((_, at) => (standsAlone(model, at) ? dotRadius : 0)),
        pointBackgroundColor: this.#color(color),
        clip: false,
      });
    });
    this.#chart.options = this.#options(model);
    this.#chart.update();
  }

  /**
   * @param {ChartModel} model
   * @returns {import("chart.js").ChartOptions<"line">}
   */
  #options({ fromMs, toMs, format, top, tick }) {
    const ticks = { color: this.#color("--muted"), font: this.#font() };
    const grid = { color: this.#color("--line"), drawBorder: false, tickColor: "transparent" };
    return {
      animation: false,
      maintainAspectRatio: false,
      parsing: false,
      layout: { padding: { top: 4, right: 4 } },
      interaction: { mode: "index", intersect: false },
      elements: { line: { borderWidth: ticks.font.size / 6, borderJoinStyle: "round" } },
      scales: {
        x: {
          type: "linear",
          min: fromMs,
          max: toMs,
          afterBuildTicks: placeTimeTicks,
          grid: { ...grid, drawOnChartArea: false },
          ticks: { ...ticks, maxRotation: 0, callback: (ms) => timeLabel(Number(ms)) },
        },
        y: {
          min: 0,
          suggestedMax: top,
          grid,
          ticks: { ...ticks, maxTicksLimit: 4, stepSize: tick, callback: (value) => format(Number(value)) },
        },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          displayColors: false,
          callbacks: {
            title: ([item]) => moment(item.parsed.x),
            label: (item) => `${item.dataset.label}: ${format(item.parsed.y)}`,
          },
        },
      },
    };
  }

  /** @param {import("chart.js").Chart} chart */
  #drawLevels({ ctx, chartArea, scales }) {
    const { size, family } = this.#font();
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = this.#color("--warn");
    ctx.font = `${size}px ${family}`;
    ctx.textBaseline = "top";
    ctx.setLineDash([4, 4]);
    const height = size + 3;
    let ceiling = 0;
    for (const { label, value } of this.#model?.levels.filter((level) => level.value <= scales.y.max) ?? []) {
      const y = Math.round(scales.y.getPixelForValue(value)) + 0.5;
      ctx.stroke(new Path2D(`M${chartArea.left} ${y}H${chartArea.right}`));
      // A label stands on its line. The highest may hang under it instead; any other without room is left out.
      const fits = y - height >= ceiling;
      const top = fits ? y - height + 1 : y + 3;
      if (fits || ceiling === 0) ctx.fillText(label, chartArea.left + 2, top);
      ceiling = Math.max(ceiling, y, ceiling === 0 ? top + size : 0);
    }
    ctx.restore();
  }
}

customElements.define("time-chart", TimeChart);
