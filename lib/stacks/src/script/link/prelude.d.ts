// The parts of the standard library, and of a few common packages, that hand the repository's own values back to it.
// Whatever is not listed here is external all the same.

interface Array<T> {
  [index: number]: T
  at(index: number): T
  pop(): T
  shift(): T
  push(...items: T[]): number
  concat(): T[]
  slice(): T[]
  splice(): T[]
  reverse(): T[]
  toReversed(): T[]
  values(): T[]
  entries(): [number, T][]
  flat(): Flat<T>[]
  sort(compare: (a: T, b: T) => any): T[]
  toSorted(compare: (a: T, b: T) => any): T[]
  filter(test: (item: T, index: number) => any): T[]
  find(test: (item: T, index: number) => any): T
  findLast(test: (item: T, index: number) => any): T
  findIndex(test: (item: T, index: number) => any): number
  findLastIndex(test: (item: T, index: number) => any): number
  some(test: (item: T, index: number) => any): boolean
  every(test: (item: T, index: number) => any): boolean
  forEach(visit: (item: T, index: number) => any): void
  map<U>(convert: (item: T, index: number) => U): U[]
  flatMap<U>(convert: (item: T, index: number) => U): Flat<U>[]
  reduce<U = T>(add: (sum: U, item: T, index: number) => any, first?: U): U
  reduceRight<U = T>(add: (sum: U, item: T, index: number) => any, first?: U): U
}
type Flat<T> = T extends (infer Item)[] ? Item : T
type ReadonlyArray<T> = T[]
type ArrayLike<T> = T[]
declare const Array: {
  new <T>(): T[]
  isArray(value: any): value is any[]
  from<T>(items: Iterable<T>): T[]
  from<T, U>(items: Iterable<T>, convert: (item: T, index: number) => U): U[]
}

// The member `#element` is what iterating gives.
interface Iterable<T> {
  '#element': T
  next(): { value: T }
}
type IterableIterator<T> = Iterable<T>
type Iterator<T> = Iterable<T>
type Generator<T> = Iterable<T>
type AsyncIterable<T> = Iterable<T>
type AsyncIterableIterator<T> = Iterable<T>
type AsyncGenerator<T> = Iterable<T>

declare class Promise<T> {
  constructor(start: (resolve: Function, reject: Function) => any)
  then<U = T>(next: (value: T) => U): Promise<Awaited<U>>
  catch(recover: (error: any) => any): Promise<T>
  finally(): Promise<T>
  static resolve<T>(value: T): Promise<Awaited<T>>
  static all<T>(values: T): Promise<{ [Index in keyof T]: Awaited<T[Index]> }>
  static race<T>(values: Iterable<T>): Promise<Awaited<T>>
}
type PromiseLike<T> = Promise<T>

declare class Map<K, V> {
  constructor(entries?: Iterable<[K, V]>)
  '#element': [K, V]
  get(key: K): V
  set(key: K, value: V): Map<K, V>
  keys(): Iterable<K>
  values(): Iterable<V>
  entries(): Iterable<[K, V]>
  forEach(visit: (value: V, key: K) => any): void
}
declare class WeakMap<K, V> extends Map<K, V> {}
type ReadonlyMap<K, V> = Map<K, V>

declare class Set<T> {
  constructor(items?: Iterable<T>)
  '#element': T
  add(item: T): Set<T>
  keys(): Iterable<T>
  values(): Iterable<T>
  forEach(visit: (item: T) => any): void
}
type ReadonlySet<T> = Set<T>

declare class WeakRef<T> {
  constructor(target: T)
  deref(): T
}

declare const Object: {
  assign<A, B = {}, C = {}, D = {}>(a: A, b?: B, c?: C, d?: D): D & C & B & A
  freeze<T>(object: T): T
  seal<T>(object: T): T
  defineProperty<T>(object: T): T
  values<T>(object: T): T[keyof T][]
  entries<T>(object: T): [string, T[keyof T]][]
}
declare const Proxy: { new <T>(target: T): T }

type Record<K, V> = { [key: string]: V }
type Partial<T> = T
type Required<T> = T
type Readonly<T> = T
type NonNullable<T> = T
type NoInfer<T> = T
type Pick<T, Keys> = { [Key in Keys]: T[Key] }
type Exclude<T, U> = T extends U ? never : T
type Extract<T, U> = T extends U ? T : never
type Awaited<T> = T extends Promise<infer Inner> ? Awaited<Inner> : T
type ReturnType<T> = T extends () => infer Result ? Result : any
type Parameters<T> = T extends (...all: infer All) => any ? All : any
type InstanceType<T> = T extends new () => infer Instance ? Instance : any

declare module 'react' {
  function useMemo<T>(compute: () => T): T
  function useCallback<T>(callback: T): T
  function useRef<T>(first: T): { current: T }
  function useState<T>(first: (() => T) | T): [T, Function]
  function createContext<T>(first: T): Context<T>
  function useContext<T>(context: Context<T>): T
  function memo<T>(component: T): T
  function forwardRef<Handle, Props>(render: (props: Props) => any): (props: Props) => any
  interface Context<T> extends Function {
    '#value': T
  }
  class Component<Props, State> {
    props: Props
    state: State
  }
  class PureComponent<Props, State> extends Component<Props, State> {}
  type FC<Props> = (props: Props) => any
  type FunctionComponent<Props> = FC<Props>
  type PropsWithChildren<Props> = Props
  type RefObject<T> = { current: T }
  type MutableRefObject<T> = { current: T }
}

declare module '@angular/core' {
  function inject<T>(token: new () => T): T
  function signal<T>(first: T): __Signal<T>
  function computed<T>(compute: () => T): __Signal<T>
  function input<T>(first: T): __Signal<T>
  function model<T>(first: T): __Signal<T>
  type Signal<T> = __Signal<T>
  type WritableSignal<T> = __Signal<T>
  type InputSignal<T> = __Signal<T>
}
interface __Signal<T> extends Function {
  (): T
  update(change: (value: T) => T): void
  asReadonly(): this
}

declare module '@angular/core/testing' {
  type ComponentFixture<T> = __Fixture<T>
}
interface __Fixture<T> extends Function {
  componentInstance: T
  debugElement: { componentInstance: T; injector: { get<S>(token: new () => S): S } } & Function
}

declare module 'zustand' {
  function useStore<T, Part = T>(store: __Store<T>, select?: (state: T) => Part): Part
  type StoreApi<T> = __Store<T>
  type UseBoundStore<Store> = Store
  type StateCreator<T, In = [], Out = [], Slice = T> = (set: Function, get: () => T, store: __Store<T>) => Slice
}
interface __Store<T> extends Function {
  (): T
  <Part>(select: (state: T) => Part, isEqual?: Function): Part
  getState(): T
  getInitialState(): T
  subscribe(listen: (state: T, before: T) => any): Function
}

// A runner that is extended hands its fixtures to each case, beside those of its own.
declare module 'vitest' {
  const test: __Extensible
  const it: __Extensible
}
declare module '@playwright/test' {
  const test: __Extensible
}
interface __Extensible {
  extend<Added, ForWorker = {}>(fixtures: Function): __Runner<Added & ForWorker & Function>
}
interface __Runner<Fixtures> extends Function {
  (...titleAndBody: ((fixtures: Fixtures, context: Function) => any)[]): Function
  only: this
  skip: this
  fixme: this
  concurrent: this
  beforeEach: this
  afterEach: this
  extend<Added, ForWorker = {}>(fixtures: Function): __Runner<Added & ForWorker & Fixtures>
}
