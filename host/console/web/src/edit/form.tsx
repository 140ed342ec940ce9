import { type ComponentChildren, toChildArray } from "preact";
import { useState } from "preact/hooks";
import type { FormField } from "../api/types";
import { t } from "../i18n";
import { isObject, type JsonObject } from "../lib/json";
import { Icon } from "../ui/icon";
import { keyIn, withKey } from "./definition";
import { Input, isRequired } from "./input";
import { textOfField } from "./texts";

interface Props {
  fields: FormField[];
  value: JsonObject;
  onChange: (value: JsonObject) => void;
}

/**
 * The inputs for a configuration. Those that are required or already set are in view, after the children, and so are
 * the first few (leading) if there are no such. The others are folded away.
 */
export function Settings({
  fields,
  value,
  onChange,
  leading,
  children,
}: Props & { leading: number; children?: ComponentChildren }) {
  const [atFirst] = useState(value);
  const shownAnyway = fields.some(isRequired) || Object.keys(atFirst).length > 0 ? 0 : leading;
  const isMain = (field: FormField, i: number) => i < shownAnyway || isRequired(field) || keyIn(atFirst, field.name) in atFirst;
  const main = fields.filter(isMain);
  const others = fields.filter((field) => !main.includes(field));
  return (
    <>
      {main.length + toChildArray(children).length > 0 && (
        <div class="padded fields">
          {children}
          <Inputs fields={main} all={fields} value={value} onChange={onChange} />
        </div>
      )}
      {others.length > 0 && (
        <details class="more">
          <summary>{t("More settings")}</summary>
          <div class="fields">
            <Inputs fields={others} all={fields} value={value} onChange={onChange} />
          </div>
        </details>
      )}
    </>
  );
}

/** Draws those of the fields that apply, which may depend on the value of any of all. */
function Inputs({ fields, all = fields, value, onChange }: Props & { all?: FormField[] }) {
  const applies = ({ component }: FormField) => {
    const when = component?.when;
    const sibling = when && (value[keyIn(value, when.field)] ?? all.find((field) => field.name === when.field)?.defaultValue);
    return !when || when.values.includes(String(sibling));
  };
  return (
    <>
      {fields.filter(applies).map((field) => {
        const props = {
          field,
          value: value[keyIn(value, field.name)],
          onChange: (inner: unknown) => onChange(withKey(value, field.name, inner)),
        };
        const key = `${field.name} ${field.type}`;
        return field.fields?.length ? <Group key={key} {...props} /> : <Input key={key} {...props} />;
      })}
    </>
  );
}

type Entry = [name: string, value: unknown];

/** The inputs for an object, for a list of objects, or for objects by their names. */
function Group({ field, value, onChange }: { field: FormField; value: unknown; onChange: (value: unknown) => void }) {
  const { label, desc } = textOfField(field);
  const fields = field.fields ?? [];
  const isList = field.type === "array";
  const isMap = field.type === "map";
  // The entries are kept here, since two may have one name while the reader types.
  const [entries, setEntries] = useState<Entry[]>(typeof value === "object" && value ? Object.entries(value) : []);
  const [removals, setRemovals] = useState(0);
  const change = (changed: Entry[]) => {
    const whole = isList ? changed.map(([, entry]) => entry) : Object.fromEntries(changed);
    setEntries(changed);
    onChange(changed.length > 0 ? whole : undefined);
  };
  const remove = (index: number) => {
    setRemovals(removals + 1);
    change(entries.toSpliced(index, 1));
  };
  const objectOf = (inner: unknown) => (isObject(inner) ? inner : {});
  return (
    <fieldset class="stack">
      <legend>{label}</legend>
      {desc && <small class="muted">{desc}</small>}
      {isList || isMap ? (
        <>
          {entries.map(([name, entry], i) => (
            <div key={`${i} ${removals}`} class="entry">
              <div class="fields">
                {isMap && (
                  <Input
                    field={{ name: "name", label: t("Name"), type: "string", required: true }}
                    value={name}
                    onChange={(to) => change(entries.with(i, [String(to ?? ""), entry]))}
                  />
                )}
                <Inputs fields={fields} value={objectOf(entry)} onChange={(to) => change(entries.with(i, [name, to]))} />
              </div>
              <button type="button" class="quiet" title={t("Remove")} aria-label={t("Remove")} onClick={() => remove(i)}>
                <Icon name="trash" />
              </button>
            </div>
          ))}
          <div>
            <button type="button" onClick={() => change([...entries, ["", {}]])}>
              <Icon name="plus" />
              {t("Add")}
            </button>
          </div>
        </>
      ) : (
        <div class="fields">
          <Inputs
            fields={fields}
            value={objectOf(value)}
            onChange={(to) => onChange(Object.keys(to).length > 0 ? to : undefined)}
          />
        </div>
      )}
    </fieldset>
  );
}
