import type { ComponentChildren } from "preact";
import { link } from "../api/client";
import { t } from "../i18n";
import { withPlainNodeName } from "../lib/format";
import { Icon } from "./icon";

export function Loading() {
  return (
    <div class="empty loading" role="status">
      <i class="spinner" />
      {t("Loading…")}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name="waves" />
      <strong>{title}</strong>
      {children && <div class="stack">{children}</div>}
    </div>
  );
}

export function Notice({ tone, children }: { tone: "error" | "warning" | "info" | "good"; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "error" ? "alert" : "status"}>
      <Icon name={tone} />
      <div>{children}</div>
    </div>
  );
}

/** Shows a message of the server. Lines after its first quote a query and point into it, so they keep their spacing. */
export function Message({ text }: { text: string }) {
  const [first, ...rest] = withPlainNodeName(text).split("\n");
  return (
    <>
      {first}
      {rest.length > 0 && <pre>{rest.join("\n")}</pre>}
    </>
  );
}

/** Shows why a request failed, unless the page already says that it is cut off. */
export function Failure({ error }: { error: Error | undefined }) {
  return error && link.value !== "cut" ? (
    <Notice tone="error">
      <Message text={error.message} />
    </Notice>
  ) : null;
}

/** Stands in for an answer that has not come. */
export function Awaited({ error }: { error: Error | undefined }) {
  if (link.value === "cut") {
    return <Empty title={t("The server does not answer.")} />;
  }
  return error ? <Failure error={error} /> : <Loading />;
}
