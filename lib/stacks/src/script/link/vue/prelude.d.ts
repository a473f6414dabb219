
// The parts of Vue and its companions that hand the repository's own values back to it.

// The member `#unwrapped` is what a template or an instance sees in place of the ref.
interface VueRef<T> {
  value: T
  '#unwrapped': T
}
type VueRefs<T> = { [Key in keyof T]: VueRef<T[Key]> }

declare module 'vue' {
  type Ref<T> = VueRef<T>
  type ShallowRef<T> = VueRef<T>
  type ComputedRef<T> = VueRef<T>
  type WritableComputedRef<T> = VueRef<T>
  type ModelRef<T> = VueRef<T>
  type MaybeRef<T> = VueRef<T> | T
  type MaybeRefOrGetter<T> = VueRef<T> | (() => T) | T
  type UnwrapRef<T> = T
  type UnwrapNestedRefs<T> = T
  type Reactive<T> = T
  type DeepReadonly<T> = T
  type Raw<T> = T
  type PropType<T> = T
  interface InjectionKey<T> {
    '#value': T
  }
  function ref<T>(first?: MaybeRef<T>): VueRef<T>
  function shallowRef<T>(first?: MaybeRef<T>): VueRef<T>
  function useTemplateRef<T>(name: string): VueRef<T>
  function computed<T>(compute: (() => T) | { get(): T; set(value: T): any }): VueRef<T>
  function toRef<T>(source: MaybeRefOrGetter<T>): VueRef<T>
  function toRef<T, Key>(object: T, key: Key, otherwise?: any): VueRef<T[Key]>
  function toRefs<T>(object: T): VueRefs<T>
  function unref<T>(source: MaybeRef<T>): T
  function toValue<T>(source: MaybeRefOrGetter<T>): T
  function reactive<T>(object: T): T
  function shallowReactive<T>(object: T): T
  function readonly<T>(object: T): T
  function shallowReadonly<T>(object: T): T
  function markRaw<T>(object: T): T
  function toRaw<T>(object: T): T
  function inject<T>(key: InjectionKey<T> | string, otherwise?: T): T
  function watch<T>(source: MaybeRefOrGetter<T>, react: (value: T, old: T, onCleanup: Function) => any): Function
  function defineModel<T>(): VueRef<T>
  function withDefaults<T>(props: T): T
}

declare module 'pinia' {
  function storeToRefs<T>(store: T): VueRefs<T>
}

declare module '#app' {
  function useState<T>(key: string | (() => T), first?: () => VueRef<T> | T): VueRef<T>
}

declare module '@vueuse/core' {
  type RemovableRef<T> = VueRef<T>
  function useLocalStorage<T>(key: string, first: VueRef<T> | (() => T) | T): VueRef<T>
  function useSessionStorage<T>(key: string, first: VueRef<T> | (() => T) | T): VueRef<T>
  function createGlobalState<T>(composable: T): T
  function createSharedComposable<T>(composable: T): T
}
