// JSON that keeps integers beyond 2^53, as bigints. JSON.parse would round them.
// On their way through the native functions they are strings that start with a mark, which no row can guess.
const mark = `bigint${crypto.getRandomValues(new Uint32Array(3)).join("")}:`;
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const longInteger = /^-?[1-9]\d{15,}$/;
const markedString = new RegExp(`"${mark}(-?\\d+)"`, "g");

export type JsonObject = Record<string, unknown>;

export function parse(text: string): unknown {
  const plain: unknown = JSON.parse(text); // so that an error has its place in the text as it was given
  if (!/\d{16}/.test(text)) {
    return plain;
  }
  const marked = text.replace(stringOrNumber, (token) =>
    longInteger.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

export function stringify(value: unknown, indent?: number): string {
  const text = JSON.stringify(value, (_, inner) => (typeof inner === "bigint" ? `${mark}${inner}` : inner), indent);
  return (text ?? "").replace(markedString, "$1");
}

/** Returns undefined if the text is not JSON. */
export function tryParse(text: string): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Gives a string as it is, and anything else as JSON. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : stringify(value);
}
