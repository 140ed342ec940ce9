import type { JsonObject } from "../lib/json";
import type { components } from "./schema";

type Schemas = components["schemas"];

export type ChainStatus = Schemas["ChainStatus"];
export type Change = Schemas["Change"];
export type Field = Schemas["Field"];
export type NodeStatus = Schemas["NodeStatus"];
export type Outcome = Schemas["Outcome"];
export type Overview = Schemas["Overview"];
export type Problem = Schemas["Problem"];
export type QueryStatus = Schemas["QueryStatus"];
export type Recipe = Schemas["Recipe"];
export type Refusal = Schemas["Error"];
export type Row = Schemas["Row"];
export type SqlFunction = Schemas["Function"];
export type Step = Schemas["Step"];
export type TapEvent = Schemas["TapEvent"];
export type Timeline = Schemas["Timeline"];
export type Trial = Schemas["Trial"];
export type Verdict = Schemas["Verdict"];

// The rest are RuleGo's, which the API's document leaves open. Only the keys that the console reads are named.

export interface Router extends JsonObject {
  from?: JsonObject & { path?: string };
  to?: JsonObject & { path?: string };
}

/** An endpoint or a node. */
export interface Part extends JsonObject {
  id?: string;
  type: string;
  name?: string;
  configuration?: JsonObject;
  routers?: Router[];
}

export interface Connection extends JsonObject {
  fromId: string;
  toId: string;
  type: string;
}

export interface Definition extends JsonObject {
  ruleChain: JsonObject & { id?: string; name?: string };
  metadata: JsonObject & { endpoints?: Part[]; nodes?: Part[]; connections?: Connection[]; firstNodeIndex?: number };
}

export interface FormText {
  label?: string;
  desc?: string;
}

export interface FormField extends FormText {
  name: string;
  type: string;
  defaultValue?: unknown;
  required?: boolean;
  rules?: { required?: boolean }[] | null;
  fields?: FormField[] | null;
  component?: {
    type?: string;
    options?: { label?: string; value: unknown; zh?: FormText }[];
    secret?: boolean;
    requiredUnless?: string;
    when?: { field: string; values: string[] };
    zh?: FormText;
    zhForm?: FormText;
  } | null;
}

export interface Form extends FormText {
  type: string;
  fields?: FormField[] | null;
  router?: { hide?: boolean; from?: { path: FormField } };
}

export interface Forms {
  nodes: Form[];
  endpoints: Form[];
}
