import type { Problem } from "../api/types";
import { language, type Text, t } from ".";

const reasons: Record<string, Text> = {
  malformed: "Not a JSON object",
  too_large: "Too large",
  no_timestamp: "No time that can be read",
  late: "Came after the watermark had passed it",
  future: "Its time is too far ahead",
  function: "A function failed",
  unknown_stream: "Belongs to no stream of the query",
  lookup: "A lookup failed",
  state_full: "The state is full",
  interrupted: "The work was interrupted",
  schema: "Does not fit the schema",
  overloaded: "The node was overloaded",
  storage: "Could not be written to disk",
  refused: "Refused by the receiver",
};

/** Says what a reason for a rejection means, or nothing if it is not known. */
export function meaningOf(reason: string): string {
  const text = reasons[reason];
  return text ? t(text) : "";
}

/** Says a problem in the reader's language. The server's own sentence is in English. */
export function sentenceOf(problem: Problem): string {
  if (language.value !== "zh") {
    return problem.text;
  }
  const { node, subject = "", count, suggestion } = problem;
  const sentences: Record<Problem["kind"], string> = {
    not_loaded: `规则链的定义未能加载：${subject}`,
    source_away: `数据源“${node}”没有数据：${subject}`,
    sink_away: `输出“${node}”无法写入：${subject}`,
    node_fault: `节点“${node}”发生故障：${subject}`,
    dead_letters: `节点“${node}”有 ${count} 条消息被输出端拒收，已保留为死信。`,
    missing_field: `节点“${node}”读取字段 ${subject}，但没有任何一行含有它。${suggestion ? `是否想写 ${suggestion}？` : ""}`,
    invalid_values: `节点“${node}”中，${subject} 在 ${count} 行里遇到类型不符的值或除以零。`,
    rejections: `节点“${node}”拒绝了 ${count} 行：${meaningOf(subject) || subject}。`,
    no_input: "尚未收到任何数据。",
  };
  return sentences[problem.kind] ?? problem.text;
}
