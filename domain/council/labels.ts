/** The fixed words of a council's documents. In any other language they stay English, around text in that language. */

const WORDS = {
  minutes: ["Minutes", "會議紀錄", "会议记录"],
  resolutions: ["Resolutions", "決議", "决议"],
  scope: ["Scope", "範圍", "范围"],
  seats: ["Seats", "席位", "席位"],
  opposition: ["opposition", "反方", "反方"],
  substituted: ["substituted", "已替補", "已替补"],
  failed: ["failed", "失效", "失效"],
  round: ["Round", "回合", "回合"],
  proposal: ["Proposal", "提案", "提案"],
  rationale: ["Argument for", "支持理由", "支持理由"],
  position: ["position", "立場", "立场"],
  challenge: ["asked again to object", "再次徵詢異議", "再次征询异议"],
  rebuttal: ["rebuttal", "反駁", "反驳"],
  summary: ["summary", "摘要", "摘要"],
  ballots: ["Ballots", "投票", "投票"],
  for: ["for", "贊成", "赞成"],
  against: ["against", "反對", "反对"],
  abstain: ["abstain", "棄權", "弃权"],
  weight: ["weight", "權重", "权重"],
  objections: ["Objections", "異議", "异议"],
  noObjection: [
    "No objection was raised, though the opposition was asked once more.",
    "經再次徵詢反方，仍無異議。",
    "经再次征询反方，仍无异议。",
  ],
  noOpposition: [
    "No objection was raised, and the opposition had failed.",
    "無異議，但反方已失效。",
    "无异议，但反方已失效。",
  ],
  low: ["low", "低", "低"],
  medium: ["medium", "中", "中"],
  high: ["high", "高", "高"],
  critical: ["critical", "嚴重", "严重"],
  unresolved: ["unresolved", "未解決", "未解决"],
  withdrawn: ["withdrawn", "已撤回", "已撤回"],
  dismissed: ["dismissed", "已駁回", "已驳回"],
  general: ["general item", "一般議題", "一般议题"],
  major: ["major item", "重大議題", "重大议题"],
  direction: ["direction item", "方向議題", "方向议题"],
  approved: ["Approved by the user", "使用者裁定通過", "用户裁定通过"],
  rejected: ["Rejected by the user", "使用者裁定否決", "用户裁定否决"],
  passed: ["Passed", "通過", "通过"],
  notPassed: ["Not passed", "未通過", "未通过"],
  notVoted: ["Not voted on", "未表決", "未表决"],
  no_consensus: ["No consensus", "未達共識", "未达共识"],
  stopped: ["A limit stopped the meeting", "會議因達到上限而中止", "会议因达到上限而中止"],
  unanswered: ["The user did not answer in time", "使用者未在期限內回覆", "用户未在期限内回复"],
  unwritten: [
    "The host wrote no document. Any proposals that passed follow.",
    "主持人未寫出文件；已通過的提案如下。",
    "主持人未写出文件；已通过的提案如下。",
  ],
  countsAs: ["counted as", "計為", "计为"],
  objection: ["Objection", "異議", "异议"],
  score: ["Score", "分數", "分数"],
  needed: ["needed", "門檻", "门槛"],
  mean: ["Weighted mean of the ballots", "投票加權平均", "投票加权平均"],
  dissent: ["Dissent", "不同意見", "不同意见"],
} as const;

export type Label = keyof typeof WORDS;

export function labelsFor(language: string): (label: Label) => string {
  const column = !/^zh/i.test(language) ? 0 : /^zh[-_](hant|tw|hk|mo)/i.test(language) ? 1 : 2;
  return (label) => WORDS[label][column];
}
