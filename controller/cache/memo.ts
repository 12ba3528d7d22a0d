/** The last result for each owner, which is made again only when its inputs differ. */
export class Memo<V> {
  private readonly results = new Map<string, { key: string; value: V }>();

  get(owner: string, inputs: unknown[], make: () => V): V {
    const key = JSON.stringify(inputs);
    const last = this.results.get(owner);
    if (last?.key === key) return last.value;
    const value = make();
    this.results.set(owner, { key, value });
    return value;
  }

  forget(owner: string): void {
    this.results.delete(owner);
  }
}
