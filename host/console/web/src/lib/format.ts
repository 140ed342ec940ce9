import { language, t } from "../i18n";

export function sum(numbers: (number | undefined)[]): number {
  return numbers.reduce<number>((total, n) => total + (n ?? 0), 0);
}

export function count(n: number | undefined): string {
  if (n === undefined) {
    return "–";
  }
  return n.toLocaleString(language.value, n < 1e6 ? {} : { notation: "compact", maximumSignificantDigits: 4 });
}

export function rate(perSecond: number | undefined): string {
  if (perSecond === undefined) {
    return "–";
  }
  return t("{n}/s", { n: count(Number(perSecond.toFixed(perSecond < 10 ? 1 : 0))) });
}

export function bytes(n: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  const scaled = n / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${units[power]}`;
}

export function duration(seconds: number): string {
  if (seconds < 120) {
    return t("{n} s", { n: Number(seconds.toFixed(1)) });
  }
  if (seconds < 7200) {
    return t("{n} min", { n: Math.round(seconds / 60) });
  }
  if (seconds < 172800) {
    return t("{n} h", { n: Math.round(seconds / 3600) });
  }
  return t("{n} d", { n: Math.round(seconds / 86400) });
}

/** Gives the time of day in the browser's zone. */
export function clock(time: string | number): string {
  return new Date(time).toLocaleTimeString("en-GB");
}

export function dateAndClock(time: string): string {
  return new Date(time).toLocaleString("sv");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Shortens how RuleGo names the node that a message is about, to its id. */
export function withPlainNodeName(message: string): string {
  return message.replace(/nodeType:\S+ for id:(.+?) init error:\s*/, "$1: ");
}
