// The functions that the library calls for a game. They are static, as IL2CPP needs.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace FDSync
{
    internal static unsafe partial class Callbacks
    {
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate void FrameCall(void* world, FdsyncFrame* frame);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate nuint SaveCall(void* world, void* buffer, nuint size);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate byte LoadCall(void* world, void* data, nuint length);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate void* CreateCall(void* user);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate void PairCall(void* first, void* second);

        // A pointer is good only while its delegate lives.
        static readonly Dictionary<Delegate, IntPtr> Kept = new Dictionary<Delegate, IntPtr>();

        public static IntPtr CreatePointer => PointerTo<CreateCall>(Create);
        public static IntPtr DestroyPointer => PointerTo<PairCall>(Destroy);
        public static IntPtr PlayPointer => PointerTo<PairCall>(Play);

        static IntPtr PointerTo<T>(T function) where T : Delegate
        {
            lock (Kept)
            {
                if (!Kept.ContainsKey(function)) Kept[function] = Marshal.GetFunctionPointerForDelegate(function);
                return Kept[function];
            }
        }

        public static FdsyncGame* Describe(GameInfo info, void* world, Scratch scratch) => scratch.Value(new FdsyncGame
        {
            version = Native.VERSION,
            name = scratch.Text(info.Name),
            assets_hash = info.AssetsHash,
            world = world,
            start = PointerTo<FrameCall>(Start),
            step = PointerTo<FrameCall>(Step),
            save = PointerTo<SaveCall>(Save),
            load = PointerTo<LoadCall>(Load),
            fields = info.Schema.Describe(scratch, out nuint count),
            field_count = count,
        });

        [MonoPInvokeCallback(typeof(FrameCall))]
        static void Start(void* world, FdsyncFrame* frame) => Binding.Of(world).Play(frame, (it, lent) => ((IGame)it).Start(lent));

        [MonoPInvokeCallback(typeof(FrameCall))]
        static void Step(void* world, FdsyncFrame* frame) => Binding.Of(world).Play(frame, (it, lent) => ((IGame)it).Step(lent));

        [MonoPInvokeCallback(typeof(SaveCall))]
        static nuint Save(void* world, void* buffer, nuint size) =>
            Binding.Of(world).Save(buffer, size, 0, (it, _, state) => ((ISaved)it).Save(state));

        [MonoPInvokeCallback(typeof(LoadCall))]
        static byte Load(void* world, void* data, nuint length) =>
            Binding.Of(world).Load(data, length, 0, (it, _, state) => ((ISaved)it).Load(state));

        [MonoPInvokeCallback(typeof(CreateCall))]
        static void* Create(void* user)
        {
            Binding maker = Binding.Of(user);
            try
            {
                object made = ((IMaker)maker.Target).Make() ?? throw new InvalidOperationException("It made null.");
                Store store = maker.Target is WorldRules rules ? new Store(rules.Info.Schema, null) : null;
                return new Binding(made, maker.Fault) { Store = store }.Pointer;
            }
            catch (Exception exception) { maker.Fault.Note(exception); }
            return null;
        }

        [MonoPInvokeCallback(typeof(PairCall))]
        static void Destroy(void* user, void* world)
        {
            Binding binding = Binding.Of(world);
            binding.Free();
            try { (binding.Target as IDisposable)?.Dispose(); }
            catch (Exception exception) { binding.Fault.Note(exception); }
        }

        [MonoPInvokeCallback(typeof(PairCall))]
        static void Play(void* user, void* move)
        {
            Binding binding = Binding.Of(user);
            try { ((GameMaker)binding.Target).Play?.Invoke(new Move((FdsyncMove*)move)); }
            catch (Exception exception) { binding.Fault.Note(exception); }
        }
    }

    internal interface IMaker
    {
        object Make();
    }

    internal sealed class GameMaker : IMaker
    {
        public Func<IGame> Create;
        public MoveScript Play;

        public object Make() => Create();

        public GameInfo Info()
        {
            IGame sample = Create();
            using (sample as IDisposable) return sample.Info;
        }
    }
}
