import { t } from "../i18n";
import { isObject, stringify, tryParse } from "../lib/json";
import { Store } from "../lib/store";
import type { paths } from "./schema";
import { token } from "./token";
import type { Refusal } from "./types";

/** What the latest request showed: that the server answers, cannot be reached, or wants another token. */
export const link = new Store<"up" | "cut" | "refused">("up");

/** The server's refusal of a request. */
export class ApiError extends Error {
  constructor(readonly refusal: Refusal) {
    super(refusal.error);
  }
}

type Method = "get" | "post" | "delete";
type Json<T> = { content: { "application/json": T } };
type AnswerOf<Operation> = Operation extends { responses: { 200: Json<infer T> } } ? T : undefined;
type BodyOf<Operation> = Operation extends { requestBody: Json<infer T> } ? T : never;
type QueryOf<Operation> = Operation extends { parameters: { query?: infer T } } ? T : never;
type PlaceOf<Operation> = Operation extends { parameters: { path: infer T } } ? T : never;

interface Options<Operation> {
  /** The values for the braces in the path. */
  path?: PlaceOf<Operation>;
  query?: QueryOf<Operation>;
  body?: BodyOf<Operation>;
  signal?: AbortSignal;
}

const patience = 30_000;
const gatewayFaults = [502, 503, 504];

/** Calls the API. The compiler holds the path, the parameters, the body and the answer against openapi.yaml. */
export async function call<P extends keyof paths, M extends Method>(
  method: M,
  path: P,
  options: Options<paths[P][M]> = {},
): Promise<AnswerOf<paths[P][M]>> {
  const sentToken = token.value;
  const headers = new Headers({ "Content-Type": "application/json" });
  if (sentToken) {
    headers.set("Authorization", `Bearer ${sentToken}`);
  }
  const timeout = AbortSignal.timeout(patience);
  let response: Response;
  let text: string;
  try {
    response = await fetch(addressOf(path, options.path ?? {}, options.query ?? {}), {
      method: method.toUpperCase(),
      headers,
      body: options.body === undefined ? undefined : stringify(options.body),
      signal: options.signal ? AbortSignal.any([options.signal, timeout]) : timeout,
      cache: "no-store",
    });
    text = await response.text();
  } catch (error) {
    throw options.signal?.aborted ? error : cutOff();
  }

  const answer = tryParse(text);
  const refusal = isObject(answer) && typeof answer.error === "string" ? (answer as Refusal) : undefined;
  if (!refusal && gatewayFaults.includes(response.status)) {
    throw cutOff();
  }
  if (sentToken === token.value) {
    link.set(response.status === 401 ? "refused" : "up");
  }
  if (!response.ok) {
    throw new ApiError(refusal ?? { error: text.trim() || `HTTP ${response.status}` });
  }
  return answer as AnswerOf<paths[P][M]>;
}

function cutOff(): Error {
  link.set("cut");
  return new Error(t("The server does not answer."));
}

function addressOf(path: string, place: Record<string, unknown>, query: Record<string, unknown>): string {
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(String(place[name])));
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length > 0 ? `${filled}?${search}` : filled;
}
