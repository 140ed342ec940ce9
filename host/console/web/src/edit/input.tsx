import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { FormField } from "../api/types";
import { t } from "../i18n";
import { asText, stringify, tryParse } from "../lib/json";
import { textOfField, translated } from "./texts";

export function isRequired(field: FormField): boolean {
  return Boolean(field.required || field.rules?.some((rule) => rule.required));
}

export function Labelled(props: {
  label: string;
  help?: string;
  required?: boolean;
  wide?: boolean;
  children: ComponentChildren;
}) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children
    <label class={props.wide ? "field wide" : "field"}>
      <span class={props.required ? "required" : undefined}>{props.label}</span>
      {props.children}
      {props.help && <small class="muted">{props.help}</small>}
    </label>
  );
}

/** An input that is left empty gives undefined, which removes its key so that the default applies. */
interface Control {
  name: string;
  value: unknown;
  placeholder?: string;
  onChange: (value: unknown) => void;
}

/** The labelled input for one key of a configuration. */
export function Input({ field, value, onChange }: { field: FormField; value: unknown; onChange: (value: unknown) => void }) {
  const { label, desc } = textOfField(field);
  const { type, component, defaultValue } = field;
  const control = { name: field.name, value, onChange, placeholder: defaultValue ? asText(defaultValue) : undefined };
  const isNumber = /^(u?int|float)\d*$/.test(type);
  const isLong = component?.type === "codeEditor" || component?.type === "textarea" || /script$/i.test(field.name);
  const isJson = ["array", "map", "struct", "any", ""].includes(type) || (typeof value === "object" && value !== null);

  let input = <TextInput {...control} isNumber={isNumber} isSecret={component?.secret ?? /password$/i.test(field.name)} />;
  if (component?.options && !isJson) {
    const choices = component.options.map((option) => ({
      value: option.value,
      label: translated(option, option.zh, asText(option.value)).label,
    }));
    input = <Choice {...control} choices={choices} fallback={defaultValue} />;
  } else if (type === "bool") {
    input = (
      <Choice
        {...control}
        choices={[
          { value: true, label: t("Yes") },
          { value: false, label: t("No") },
        ]}
        fallback={defaultValue}
      />
    );
  } else if (isJson) {
    input = (
      <JsonInput {...control} placeholder={control.placeholder ?? (type === "array" ? '["a", "b"]' : '{"name": "value"}')} />
    );
  } else if (isLong) {
    input = (
      <textarea
        name={field.name}
        rows={5}
        spellcheck={false}
        placeholder={control.placeholder}
        value={asText(value ?? "")}
        onInput={(e) => onChange(e.currentTarget.value || undefined)}
      />
    );
  }
  return (
    <Labelled label={label} help={desc} required={isRequired(field) && !defaultValue} wide={isLong}>
      {input}
    </Labelled>
  );
}

/** A number may also be text, such as a variable, which the server then judges. */
function TextInput({
  name,
  value,
  placeholder,
  onChange,
  isNumber,
  isSecret,
}: Control & { isNumber: boolean; isSecret: boolean }) {
  const [text, setText] = useState(asText(value ?? ""));
  const change = (typed: string) => {
    const number = isNumber ? tryParse(typed) : undefined;
    setText(typed);
    onChange(typeof number === "number" || typeof number === "bigint" ? number : typed || undefined);
  };
  const common = { name, placeholder, value: text, spellcheck: false };
  if (isSecret) {
    return <input {...common} type="password" autocomplete="new-password" onInput={(e) => change(e.currentTarget.value)} />;
  }
  return (
    <input
      {...common}
      inputMode={isNumber ? "decimal" : "text"}
      autocomplete="off"
      onInput={(e) => change(e.currentTarget.value)}
    />
  );
}

function Choice({
  name,
  value,
  onChange,
  choices,
  fallback,
}: Control & { choices: { value: unknown; label: string }[]; fallback: unknown }) {
  const real = choices.filter((choice) => choice.value !== "");
  const given = asText(value ?? "");
  const usual = real.find((choice) => choice.value === fallback);
  const choose = (text: string) => onChange(real.find((choice) => asText(choice.value) === text)?.value);
  return (
    <select name={name} value={given} onChange={(e) => choose(e.currentTarget.value)}>
      <option value="">{usual ? t("{choice} (default)", { choice: usual.label }) : "–"}</option>
      {given !== "" && !real.some((choice) => asText(choice.value) === given) && <option value={given}>{given}</option>}
      {real.map((choice) => (
        <option key={choice.label} value={asText(choice.value)}>
          {choice.label}
        </option>
      ))}
    </select>
  );
}

/** While its text is not JSON, it keeps the last value that was, and makes its form invalid. */
export function JsonInput({ name, value, placeholder, onChange }: Control) {
  const [text, setText] = useState(value == null ? "" : stringify(value));
  const change = (area: HTMLTextAreaElement) => {
    const parsed = tryParse(area.value);
    const isValid = parsed !== undefined || area.value.trim() === "";
    setText(area.value);
    area.setCustomValidity(isValid ? "" : t("This is not JSON."));
    if (isValid) {
      onChange(parsed);
    }
  };
  const unfold = (area: HTMLTextAreaElement) => area.closest("details")?.setAttribute("open", "");
  return (
    <textarea
      name={name}
      rows={1}
      spellcheck={false}
      placeholder={placeholder}
      value={text}
      onInput={(e) => change(e.currentTarget)}
      onInvalid={(e) => unfold(e.currentTarget)}
    />
  );
}
