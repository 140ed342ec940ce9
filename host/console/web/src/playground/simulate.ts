import type { Row } from "../api/types";

export interface Simulation {
  devices: number;
  rows: number;
  /** The time of the first row, and the time between two rows, in milliseconds. */
  start: number;
  interval: number;
  /** The share of the rows, from 0 to 1, that arrive after later ones. */
  disorder: number;
  /** The lowest and highest value of each field. */
  fields: Record<string, unknown>;
}

/** Makes up readings in the shape of those of endpoint/streamSimulator. The same simulation gives the same rows. */
export function simulate({ devices, rows, start, interval, disorder, fields }: Simulation): (Row & { ts: number })[] {
  let seed = 20_260_101;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const readings = Array.from({ length: rows }, (_, i) => {
    const device = i % devices;
    const values = Object.entries(fields).map(([name, range]) => {
      const [low = 0, high = 100] = Array.isArray(range) ? range.map(Number) : [];
      const share = 0.5 + 0.4 * Math.sin(i / 9 + device * 2) + 0.2 * (random() - 0.5);
      return [name, Number((low + share * (high - low)).toFixed(1))];
    });
    const delay = random() < disorder ? 2 + random() * 12 : 0;
    return { arrival: i + delay, row: { deviceId: `d${device + 1}`, ts: start + i * interval, ...Object.fromEntries(values) } };
  });
  return readings.sort((a, b) => a.arrival - b.arrival).map(({ row }) => row);
}
