import type { Form, FormField, FormText } from "../api/types";
import { language } from "../i18n";

/** Chooses the Chinese of a label and a description, where the reader wants it and the server has it. */
export function translated(english: FormText, chinese: FormText | undefined, fallback: string): { label: string; desc?: string } {
  const wanted = language.value === "zh" ? chinese : undefined;
  return { label: wanted?.label || english.label || fallback, desc: wanted?.desc || english.desc };
}

export const textOfField = (field: FormField) => translated(field, field.component?.zh, field.name);

export const textOfForm = (form: Form) => translated(form, form.fields?.[0]?.component?.zhForm, form.type);
