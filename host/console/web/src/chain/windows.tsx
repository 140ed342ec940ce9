import type { Row } from "../api/types";
import { t } from "../i18n";
import { clock } from "../lib/format";
import { type Bounds, describeWindow, windowOf } from "../lib/windows";

interface Props {
  rows: Row[];
  /** The node's watermark. Without one, the clock closes its windows. */
  watermark: string | undefined;
  now: string;
}

const mostWindows = 6;

/** Draws the open windows of some rows as bars, with the line that fires each as it passes its end. */
export function OpenWindows({ rows, watermark, now }: Props) {
  const distinct = new Map(rows.flatMap((row) => windowOf(row) ?? []).map((bounds) => [`${bounds.start} ${bounds.end}`, bounds]));
  const windows = [...distinct.values()].sort((a, b) => a.end - b.end).slice(0, mostWindows);
  if (windows.length === 0) {
    return null;
  }
  const line = Date.parse(watermark ?? now);
  const first = Math.min(line, ...windows.map((bounds) => bounds.start));
  const last = Math.max(line, ...windows.map((bounds) => bounds.end));
  const percent = (span: number) => `${(100 * span) / (last - first || 1)}%`;
  return (
    <div class="open-windows">
      <p>
        <span>{t("Open windows")}</span>
        <span class="warning">
          {watermark ? t("Watermark") : t("Clock")} {clock(line)}
        </span>
      </p>
      <div class="lanes">
        {lanesOf(windows).map((lane, i) => (
          <div key={i} class="lane">
            {lane.map((bounds) => (
              <span
                key={bounds.start}
                class="clip"
                style={{ left: percent(bounds.start - first), width: percent(bounds.end - bounds.start) }}
              >
                {describeWindow(bounds)}
              </span>
            ))}
          </div>
        ))}
        <i style={{ width: percent(line - first) }} />
      </div>
    </div>
  );
}

/** Parts windows that overlap, as sliding ones do. They must be in the order of their ends. */
function lanesOf(windows: Bounds[]): Bounds[][] {
  const lanes: Bounds[][] = [];
  for (const bounds of windows) {
    const free = lanes.find((lane) => lane.every((earlier) => earlier.end <= bounds.start));
    if (free) {
      free.push(bounds);
    } else {
      lanes.push([bounds]);
    }
  }
  return lanes;
}
