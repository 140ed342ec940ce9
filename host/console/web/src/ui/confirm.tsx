import type { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";
import { t } from "../i18n";
import { useAction } from "../lib/requests";
import { Notice } from "./states";

interface Props {
  question: string;
  consequence: string;
  verb: string;
  action: () => Promise<unknown>;
  children: ComponentChildren;
}

/** A button for what cannot be undone. It asks first. */
export function ConfirmButton({ question, consequence, verb, action, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const { busy, error, run } = useAction();
  const proceed = async () => {
    await action();
    dialog.current?.close();
  };
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        {children}
      </button>
      <dialog ref={dialog} aria-labelledby={titleId}>
        <div class="stack">
          <h2 id={titleId}>{question}</h2>
          <p class="muted">{consequence}</p>
          {error && <Notice tone="error">{error.message}</Notice>}
          <div class="row end">
            <button type="button" onClick={() => dialog.current?.close()}>
              {t("Cancel")}
            </button>
            <button type="button" class="danger" disabled={busy} onClick={() => run(proceed)}>
              {verb}
            </button>
          </div>
        </div>
      </dialog>
    </>
  );
}
