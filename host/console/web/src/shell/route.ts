import { Store } from "../lib/store";

/** What follows the # of the address: #/chains/boilers?node=means has the parts "chains" and "boilers". */
export interface Route {
  parts: string[];
  query: URLSearchParams;
}

export const route = new Store<Route>({ parts: [], query: new URLSearchParams() });

/** A question to ask before the reader leaves the page, or nothing if no work would be lost. */
export const leaveWarning = new Store("");

export function href(parts: string[], query: Record<string, string> = {}): string {
  const search = String(new URLSearchParams(query));
  return `#/${parts.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

export function go(address: string): void {
  location.hash = address;
}

/** Changes the address without a new entry in the history. */
export function replace(address: string): void {
  history.replaceState(null, "", address);
  route.set(read());
}

export function followAddress(): void {
  route.set(read());
  addEventListener("hashchange", (event) => {
    if (leaveWarning.value && !confirm(leaveWarning.value)) {
      history.pushState(null, "", event.oldURL);
    } else {
      route.set(read());
    }
  });
  addEventListener("beforeunload", (event) => {
    if (leaveWarning.value) {
      event.preventDefault();
    }
  });
}

function read(): Route {
  const [path = "", search] = location.hash.slice(1).split("?");
  return { parts: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(search) };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
