const paths = {
  overview: "M2.5 2.5h4.5v6h-4.5zM9.5 2.5h4v3h-4zM9.5 8h4v5.5h-4zM2.5 11h4.5v2.5h-4.5z",
  flask: "M5.5 2h5M6.5 2v4.5l-3.7 6a1 1 0 0 0 .9 1.5h8.6a1 1 0 0 0 .9-1.5l-3.7-6V2M4.5 10h7",
  plus: "M8 3v10M3 8h10",
  contrast: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M10 4v8M12 5.5v5",
  leave: "M6.5 2.5h-3v11h3M10 5l3 3-3 3M6.5 8H13",
  pencil: "M2.5 13.5l.7-3 7.8-7.8 2.3 2.3-7.8 7.8z",
  play: "M4.5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  upload: "M8 10.5v-8M5 5.5l3-3 3 3M2.5 10.5v3h11v-3",
  error: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3.5M8 11v.01",
  warning: "M8 2.5l6 11H2zM8 6.5v3M8 11.5v.01",
  info: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 7.5V11M8 5v.01",
  good: "M3 8.5l3.2 3.2L13 4.5",
  source:
    "M8 7a1 1 0 1 0 0 2 1 1 0 0 0 0-2M5.2 5.2a4 4 0 0 0 0 5.6M10.8 5.2a4 4 0 0 1 0 5.6M3 3.5a6.5 6.5 0 0 0 0 9M13 3.5a6.5 6.5 0 0 1 0 9",
  sql: "M2.5 3h11L9.5 8v5l-3-1.5V8z",
  decoder: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  sink: "M8 2.5v8M5 7.5l3 3 3-3M2.5 10.5v3h11v-3",
  other: "M8 2l5.5 3v6L8 14l-5.5-3V5z",
  waves: "M1.5 6c2-2.5 4.5-2.5 6.5 0s4.5 2.5 6.5 0M1.5 10.5c2-2.5 4.5-2.5 6.5 0s4.5 2.5 6.5 0",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
