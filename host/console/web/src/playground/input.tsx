import { useRef, useState } from "preact/hooks";
import { t } from "../i18n";
import { bytes } from "../lib/format";
import { useAction } from "../lib/requests";
import { Icon } from "../ui/icon";
import { Failure } from "../ui/states";
import { changeSheet, firstShape, type Shape, type Sheet, simulatedRows } from "./sheet";
import { isTranscript } from "./transcript";

const largestFile = 1 << 20;

/** The rows of the playground: pasted, uploaded or simulated. */
export function RowsCard({ sheet }: { sheet: Sheet }) {
  const [shape, setShape] = useState<Shape>();
  const picker = useRef<HTMLInputElement>(null);
  const upload = useAction();
  const read = async (input: HTMLInputElement) => {
    const file = input.files?.[0];
    input.value = "";
    if (file && file.size > largestFile) {
      throw new Error(t("The file is larger than {size}. Use weir query for it.", { size: bytes(largestFile) }));
    }
    if (file) {
      changeSheet({ rows: await file.text(), start: undefined, recipe: undefined });
    }
  };
  const simulate = (next: Shape) => {
    setShape(next);
    changeSheet({ rows: simulatedRows(next), start: undefined, recipe: undefined });
  };
  const slider = (now: Shape, key: keyof Shape, label: string, min: number, max: number) => (
    <label class="field">
      <span>
        {label} <span class="muted">{now[key]}</span>
      </span>
      <input
        type="range"
        min={min}
        max={max}
        value={now[key]}
        onInput={(e) => simulate({ ...now, [key]: e.currentTarget.valueAsNumber })}
      />
    </label>
  );
  return (
    <section class="card">
      <header class="card-head">
        <h2>{t("Rows")}</h2>
        <div class="row">
          <button
            type="button"
            aria-expanded={shape !== undefined}
            onClick={() => (shape ? setShape(undefined) : simulate(firstShape))}
          >
            <Icon name="source" />
            {t("Simulate")}
          </button>
          <button type="button" onClick={() => picker.current?.click()}>
            <Icon name="upload" />
            {t("Upload")}
          </button>
          <input ref={picker} type="file" hidden onChange={(e) => upload.run(() => read(e.currentTarget))} />
        </div>
      </header>
      <Failure error={upload.error} />
      {shape && (
        <div class="sliders">
          {slider(shape, "devices", t("Devices"), 1, 8)}
          {slider(shape, "rows", t("Rows"), 10, 200)}
          {slider(shape, "disorder", t("Out of order, %"), 0, 60)}
        </div>
      )}
      <textarea
        class="rows"
        name="rows"
        aria-label={t("Rows")}
        wrap="off"
        spellcheck={false}
        placeholder={t("JSON, JSON Lines or CSV")}
        value={sheet.rows}
        onInput={(e) => changeSheet({ rows: e.currentTarget.value })}
      />
      <footer class="card-foot">
        <label class="inline">
          <input type="checkbox" checked={sheet.flush} onChange={(e) => changeSheet({ flush: e.currentTarget.checked })} />
          {t("Flush open windows at the end")}
        </label>
        <label class="inline">
          <input
            type="checkbox"
            checked={sheet.dialect === "ekuiper"}
            onChange={(e) => changeSheet({ dialect: e.currentTarget.checked ? "ekuiper" : undefined })}
          />
          {t("Read the query as eKuiper does")}
        </label>
        {!isTranscript(sheet.rows) && (
          <label class="inline">
            {t("A row every")}
            <input size={4} value={sheet.interval} onInput={(e) => changeSheet({ interval: e.currentTarget.value })} />
          </label>
        )}
      </footer>
    </section>
  );
}
