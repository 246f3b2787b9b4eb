/** What a seat said: a speech, a ballot or an objection. */
import { Badge, Box, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Item, Round } from "../../../domain/council/schema";
import { Markdown } from "../../components/markdown";
import { Hint, Strong } from "../../components/text";
import type { ScoredItem } from "./labels";

type Vote = Round["votes"][number];
type Objected = Item["objections"][number];

const VOTES: Record<Vote["vote"], string> = { for: "green", against: "red", abstain: "gray" };
const SEVERITIES: Record<Objected["severity"], string> = {
  low: "gray",
  medium: "yellow",
  high: "orange",
  critical: "red",
};

interface RemarkProps {
  seat: string;
  text: string;
  note?: string;
  /** What it costs the item. */
  points?: number;
  children?: ReactNode;
}

export function Remark({ seat, text, note, points, children }: RemarkProps): ReactNode {
  return (
    <Box component="article" pl="sm" fz="sm" style={{ borderLeft: "2px solid var(--line)" }}>
      <Group gap={6}>
        <Strong className="verbatim">{seat}</Strong>
        {children}
        <Hint>{note}</Hint>
        {points !== undefined && (
          <Strong c="var(--mantine-color-red-text)" ml="auto">
            −{points}
          </Strong>
        )}
      </Group>
      <Markdown>{text}</Markdown>
    </Box>
  );
}

/** With `deductions`, each shows the points that it cost the item. */
type Scored = Pick<ScoredItem, "deductions">;

export function Ballots({ votes, deductions }: Pick<Round, "votes"> & Scored): ReactNode {
  return votes.map(({ agentId, seat, text, vote, selfScore, weight }, index) => {
    const points = deductions?.find((each) => each.vote === index)?.points;
    const counted = `scores it ${selfScore}${weight === 1 ? "" : ` · weight ${weight}`}`;
    const note = vote === "abstain" ? "not counted" : counted;
    return (
      <Remark key={agentId} seat={seat} text={text} points={points} note={note}>
        <Badge color={VOTES[vote]}>{vote}</Badge>
      </Remark>
    );
  });
}

export function Objections({ objections, deductions }: Pick<Item, "objections"> & Scored): ReactNode {
  return objections.map(({ id, seat, text, severity, resolution }, index) => {
    const points = deductions?.find((each) => each.objection === index)?.points;
    return (
      <Remark key={id} seat={seat} text={text} points={points} note={`${id} · ${resolution ?? "unresolved"}`}>
        <Badge color={resolution ? "gray" : SEVERITIES[severity]}>{severity} objection</Badge>
      </Remark>
    );
  });
}

export const Caption = Text.withProps({ size: "xs", fw: 600, c: "dimmed", mt: 4 });
