/** What a seat said: a speech, a ballot or an objection. */
import { Badge, Box, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import type { Item, Round } from "../../../domain/council/schema";
import { Markdown } from "../../components/markdown";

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
        <Text size="sm" fw={600} className="verbatim">
          {seat}
        </Text>
        {children}
        <Text size="xs" c="dimmed">
          {note}
        </Text>
        {points !== undefined && (
          <Text size="sm" fw={600} c="var(--mantine-color-red-text)" ml="auto">
            −{points}
          </Text>
        )}
      </Group>
      <Markdown>{text}</Markdown>
    </Box>
  );
}

export function Ballot({
  ballot: { seat, text, vote, selfScore, weight },
  points,
}: {
  ballot: Vote;
  points?: number;
}): ReactNode {
  const note =
    vote === "abstain" ? "not counted" : `scores it ${selfScore}${weight === 1 ? "" : ` · weight ${weight}`}`;
  return (
    <Remark seat={seat} text={text} points={points} note={note}>
      <Badge color={VOTES[vote]}>{vote}</Badge>
    </Remark>
  );
}

export function Objection({
  objection: { id, seat, text, severity, resolution },
  points,
}: {
  objection: Objected;
  points?: number;
}): ReactNode {
  return (
    <Remark seat={seat} text={text} points={points} note={`${id} · ${resolution ?? "unresolved"}`}>
      <Badge color={resolution ? "gray" : SEVERITIES[severity]}>{severity} objection</Badge>
    </Remark>
  );
}

export function Caption({ children }: { children: ReactNode }): ReactNode {
  return (
    <Text size="xs" fw={600} c="dimmed" mt={4}>
      {children}
    </Text>
  );
}
