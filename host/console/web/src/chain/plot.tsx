import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { t } from "../i18n";
import { clock } from "../lib/format";
import { useWidth } from "../lib/width";
import { candidatesOf, mostSeries, type Sample, seriesOf } from "./series";

// A canvas cannot read the page's colours, so these suit both light and dark.
const palette = ["#149aa6", "#e08a2e", "#7c6fe0", "#d9578a", "#4c9f50", "#4189e0", "#b39a1d", "#8b96a3"];
const axis = {
  stroke: "#7d8996",
  font: "11px Inter, system-ui, sans-serif",
  grid: { stroke: "#8793a022", width: 1 },
  ticks: { show: false },
};
const height = 220;
const leastSeconds = 20;

/** Plots a column of the samples over time. The children go at the start of its toolbar. */
export function Plot({ samples, children }: { samples: Sample[]; children: ComponentChildren }) {
  const [chosenValue, setValue] = useState<string>();
  const [chosenName, setName] = useState<string>();
  const candidates = useMemo(() => candidatesOf(samples), [samples]);
  const value = candidates.values.find((column) => column === chosenValue) ?? candidates.values[0];
  const name = chosenName ?? candidates.likelyName;
  const series = useMemo(() => seriesOf(samples, value ?? "", name), [samples, value, name]);
  const options = (columns: string[]) =>
    columns.map((column) => (
      <option key={column} value={column}>
        {column}
      </option>
    ));
  return (
    <>
      <div class="toolbar">
        {children}
        {value !== undefined && (
          <div class="row">
            <label class="inline">
              {t("Plot")}
              <select value={value} onChange={(e) => setValue(e.currentTarget.value)}>
                {options(candidates.values)}
              </select>
            </label>
            <label class="inline">
              {t("for each")}
              <select value={name} onChange={(e) => setName(e.currentTarget.value)}>
                <option value="">–</option>
                {options(candidates.names)}
              </select>
            </label>
          </div>
        )}
      </div>
      {value !== undefined && <Chart series={series} description={t("A plot of {column} over time", { column: value })} />}
      {series.isCut && <p class="footnote">{t("Only {n} lines are drawn.", { n: mostSeries })}</p>}
    </>
  );
}

function Chart({ series, description }: { series: ReturnType<typeof seriesOf>; description: string }) {
  const [frame, width] = useWidth();
  const chart = useRef<uPlot>(null);
  const labels = JSON.stringify(series.labels);
  const timeLabel = t("Time");

  useLayoutEffect(() => {
    const lines = (JSON.parse(labels) as string[]).map((label, i) => ({
      label,
      stroke: palette[i],
      width: 1.75,
      spanGaps: true,
      points: { size: 4, fill: palette[i] },
    }));
    const options: uPlot.Options = {
      width,
      height,
      padding: [8, 32, 0, 0],
      cursor: { y: false, drag: { x: false, setScale: false } },
      scales: { x: { range: (_, first, last) => [Math.min(first, last - leastSeconds), last] } },
      axes: [{ ...axis, size: 28, space: 90, values: (_, times) => times.map((time) => clock(time * 1000)) }, axis],
      series: [{ label: timeLabel, value: (_, time) => (time ? clock(time * 1000) : "--") }, ...lines],
    };
    chart.current = new uPlot(options, undefined, frame.current ?? undefined);
    return () => chart.current?.destroy();
  }, [labels, width, timeLabel, frame]);

  useLayoutEffect(() => {
    chart.current?.setData([series.times, ...series.values]);
    if (chart.current?.cursor.idx == null) {
      chart.current?.setLegend({ idx: series.times.length - 1 });
    }
  });

  return <div ref={frame} class="plot" role="img" aria-label={description} />;
}
