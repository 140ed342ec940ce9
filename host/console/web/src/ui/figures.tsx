import type { ComponentChildren } from "preact";

/** A number with its name. It belongs in a dl of the class "figures". */
export function Figure(props: { label: string; value: string; tone?: string; children?: ComponentChildren }) {
  return (
    <div class="figure">
      <dt>{props.label}</dt>
      <dd class={props.tone}>{props.value}</dd>
      {props.children && <dd class="figure-note">{props.children}</dd>}
    </div>
  );
}

/** A small line of recent values, scaled from zero. */
export function Sparkline({ values }: { values: number[] }) {
  const top = Math.max(...values, 1e-9) * 1.15;
  const points = values.map((value, i) => `${(100 * i) / (values.length - 1)},${(23 - (22 * value) / top).toFixed(1)}`).join(" ");
  return (
    <svg class="sparkline" viewBox="0 0 100 24" preserveAspectRatio="none" aria-hidden="true">
      {values.length > 1 && <polygon points={`0,24 ${points} 100,24`} />}
      {values.length > 1 && <polyline points={points} />}
    </svg>
  );
}
