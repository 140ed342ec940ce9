import type { Change, Verdict } from "../api/types";
import { type Text, t } from "../i18n";
import type { Answer } from "../lib/requests";
import { Awaited, Message, Notice } from "../ui/states";

const fates: Record<Change["fate"], { label: Text; tone: string }> = {
  kept: { label: "Kept", tone: "good" },
  fresh: { label: "Starts empty", tone: "idle" },
  flushed: { label: "Flushed", tone: "warning" },
  dropped: { label: "Dropped", tone: "error" },
};

/** Says what is wrong with a definition, and what saving it would do to the state. */
export function VerdictView({ verdict: { value, error }, isNew }: { verdict: Answer<Verdict>; isNew: boolean }) {
  if (!value || error) {
    return <Awaited error={error} />;
  }
  const edits = value.edits.filter((edit) => edit.changes.length > 0);
  return (
    <>
      {value.errors.map((text) => (
        <Notice key={text} tone="error">
          <Message text={text} />
        </Notice>
      ))}
      {value.warnings.map((text) => (
        <Notice key={text} tone="warning">
          {text}
        </Notice>
      ))}
      {value.errors.length === 0 && edits.length === 0 && (
        <Notice tone="good">{isNew ? t("The rule is valid. It starts when you save it.") : t("The chain is valid.")}</Notice>
      )}
      {edits.map(({ node, changes }) => (
        <div key={node} class="changes">
          <h3>{t("The state of {id}", { id: node })}</h3>
          {changes.map((change) => (
            <p key={`${change.fate} ${change.state}`}>
              <span class={`badge ${fates[change.fate].tone}`}>{t(fates[change.fate].label)}</span>
              <span>
                {change.state} {change.note && <span class="muted">({change.note})</span>}
              </span>
            </p>
          ))}
        </div>
      ))}
    </>
  );
}
