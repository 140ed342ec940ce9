import { savedStore } from "../lib/store";

// The token is as strong as a shell, so it is forgotten when the tab closes.
export const token = savedStore("sessionStorage", "weir.token", "");

/** Takes the token from a sign-in link, and removes it from the address and the tab's history. */
export function takeTokenFromAddress(): void {
  if (!location.hash.startsWith("#token=")) {
    return;
  }
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", `${location.pathname}${location.search}#/`);
  token.set(given ?? "");
}
