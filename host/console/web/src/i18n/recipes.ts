import { language } from ".";

const titles: Record<string, string> = {
  "Which device has gone offline?": "哪台设备离线了？",
  "Has it been too hot for 30 seconds?": "是否已持续过热 30 秒？",
  "How much energy did each shift use?": "每个班次用了多少电？",
  "And each day and month?": "每天、每月呢？",
  "What is today's total so far?": "今天到目前的累计是多少？",
  "What is each machine's uptime?": "每台机器运行了多久？",
  "How do I report only changes that matter?": "如何只上报显著的变化？",
  "How do I downsample to one row a minute?": "如何降采样到每分钟一行？",
  "How do I drop duplicates?": "如何去重？",
  "How fast is it changing?": "变化有多快？",
  "Is this reading an outlier against the moving average?": "读数是否偏离移动平均值？",
  "Which five devices have the most errors?": "哪五台设备错误最多？",
  "Which command was never acknowledged?": "哪条指令没有得到确认？",
  "What if a device sends its backlog after an outage?": "设备断线后补发数据怎么办？",
  "How do I decode a LoRaWAN uplink?": "如何解码 LoRaWAN 上行数据？",
};

/** Gives the title of a recipe of the cookbook in the reader's language, or in English if it has no translation. */
export function titleOf(recipe: { title: string }): string {
  return (language.value === "zh" && titles[recipe.title]) || recipe.title;
}
