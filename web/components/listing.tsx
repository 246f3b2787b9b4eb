import { Button, Paper, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { useList } from "../lib/api";
import { Pending, Problem } from "./page";
import { Muted } from "./text";

interface ListingProps<Item> {
  path: string;
  pollMs?: number;
  empty: string;
  children: (item: Item) => ReactNode;
}

/** A list from the API, in each of its states. */
export function Listing<Item>({ path, pollMs, empty, children }: ListingProps<Item>): ReactNode {
  const { items, error, loadMore } = useList<Item>(path, pollMs);
  if (!items) return <Pending error={error} />;
  if (items.length === 0) return <Empty>{empty}</Empty>;
  return (
    <Stack gap="xs">
      {items.map(children)}
      <Problem>{error?.message}</Problem>
      {loadMore && (
        <Button variant="default" mx="auto" onClick={loadMore}>
          Show older
        </Button>
      )}
    </Stack>
  );
}

export function Empty({ children }: { children: ReactNode }): ReactNode {
  return (
    <Paper withBorder p="xl">
      <Muted ta="center">{children}</Muted>
    </Paper>
  );
}
