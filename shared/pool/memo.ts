/** The last result of each piece of a pool's work, which is done again only when one of its inputs is another value. */
export class Memo {
  private readonly byPool = new Map<string, Map<string, { inputs: unknown[]; value: unknown }>>();

  /** Inputs are compared with `===`, so an object that changes must be a new object. */
  get<V>(pool: string, work: string, inputs: unknown[], make: () => V): V {
    const last = this.byPool.get(pool)?.get(work);
    if (last?.inputs.length === inputs.length && last.inputs.every((input, index) => input === inputs[index])) {
      return last.value as V;
    }
    const value = make();
    this.byPool.set(pool, (this.byPool.get(pool) ?? new Map()).set(work, { inputs, value }));
    return value;
  }

  forget(pool: string): void {
    this.byPool.delete(pool);
  }
}
