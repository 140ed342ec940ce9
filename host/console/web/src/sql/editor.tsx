import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Text } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { useLayoutEffect, useRef } from "preact/hooks";
import { ApiError } from "../api/client";
import type { Field } from "../api/types";
import { t } from "../i18n";
import { Notice } from "../ui/states";
import { completeWith } from "./completion";
import { sqlLanguage } from "./language";

interface Props {
  sql: string;
  /** Without it, the query cannot be edited. */
  onChange?: (sql: string) => void;
  fields?: Field[];
  /** What the server has said of this very text. */
  error?: Error;
}

export function SqlEditor(props: Props) {
  const { sql, error } = props;
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const editing = [
      lineNumbers(),
      history(),
      bracketMatching(),
      autocompletion({ icons: false, filterStrict: true, override: [completeWith(() => latest.current.fields ?? [])] }),
      // With no completion open, Tab leaves the editor as it does any other field.
      keymap.of([{ key: "Tab", run: acceptCompletion }, ...defaultKeymap, ...historyKeymap]),
      EditorView.updateListener.of((update) => {
        const text = update.state.doc.toString();
        if (update.docChanged && text !== latest.current.sql) {
          latest.current.onChange?.(text);
        }
      }),
    ];
    view.current = new EditorView({
      parent: parent.current ?? undefined,
      doc: latest.current.sql,
      extensions: [
        sqlLanguage,
        EditorView.lineWrapping,
        EditorView.cspNonce.of(document.getElementById("styles")?.nonce ?? ""),
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        latest.current.onChange ? editing : [EditorView.editable.of(false), EditorState.readOnly.of(true)],
      ],
    });
    return () => view.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    const doc = view.current?.state.doc;
    if (doc && doc.toString() !== sql) {
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: sql } });
    }
  }, [sql]);

  useLayoutEffect(() => {
    view.current?.dispatch(setDiagnostics(view.current.state, underline(view.current.state.doc, error)));
  }, [error]);

  return <div ref={parent} class={props.onChange ? "editor editable" : "editor"} />;
}

function underline(doc: Text, error: Error | undefined): Diagnostic[] {
  if (!(error instanceof ApiError) || !error.refusal.line) {
    return [];
  }
  const { column = 1, length = 1 } = error.refusal;
  const line = doc.line(Math.min(error.refusal.line, doc.lines));
  // The server counts characters, and the editor counts UTF-16 units.
  const characters = [...doc.sliceString(line.from)];
  const offset = (n: number) => line.from + characters.slice(0, n).join("").length;
  const to = offset(column - 1 + Math.max(length, 1));
  const from = Math.min(offset(column - 1), Math.max(to - 1, 0));
  return [{ from, to, severity: "error", message: error.message }];
}

/** Says what is wrong with a query, with the server's hint. */
export function SqlError({ error }: { error: Error | undefined }) {
  if (!(error instanceof ApiError)) {
    return null;
  }
  const { line, column = 1, hint } = error.refusal;

  return (
    <Notice tone="error">
      {line ? <strong>{t("Line {line}, column {column}:", { line, column })} </strong> : null}
      {error.message}
      {hint && <p>{hint}</p>}
    </Notice>
  );
}
