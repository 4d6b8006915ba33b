// The functions that the library calls for a world.
using System;
using System.Runtime.InteropServices;

namespace FDSync
{
    internal static unsafe partial class Callbacks
    {
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate void SeatCall(void* world, uint seat, void* argument);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate byte AskCall(void* world, uint seat, uint entity);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate uint WeighCall(void* world, uint seat, uint entity);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate nuint SaveUserCall(void* world, uint seat, void* buffer, nuint size);
        [UnmanagedFunctionPointer(CallingConvention.Cdecl)] delegate byte LoadUserCall(void* world, uint seat, void* data, nuint length);

        public static FdsyncWorld* Describe(WorldRules rules, void* user, Scratch scratch)
        {
            bool isSaved = typeof(ISaved).IsAssignableFrom(rules.Type), hasRecords = typeof(IKeepsRecords).IsAssignableFrom(rules.Type);
            return scratch.Value(new FdsyncWorld
            {
                size = (uint)sizeof(FdsyncWorld),
                name = scratch.Text(rules.Info.Name),
                assets_hash = rules.Info.AssetsHash,
                user = user,
                predict = rules.Predict == null ? default : PointerTo<FrameCall>(Predict),
                create = rules.Type == null ? default : CreatePointer,
                destroy = DestroyPointer,
                start = PointerTo<FrameCall>(StartWorld),
                step = PointerTo<FrameCall>(StepWorld),
                publish = PointerTo<PairCall>(Publish),
                sight = PointerTo<SeatCall>(SightOf),
                may_see = PointerTo<AskCall>(MaySee),
                predicts = PointerTo<AskCall>(Predicts),
                importance = PointerTo<WeighCall>(Importance),
                enter_room = PointerTo<PairCall>(EnterRoom),
                welcome = PointerTo<SeatCall>(Welcome),
                save = isSaved ? PointerTo<SaveCall>(Save) : default,
                load = isSaved ? PointerTo<LoadCall>(Load) : default,
                save_user = hasRecords ? PointerTo<SaveUserCall>(SaveUser) : default,
                load_user = hasRecords ? PointerTo<LoadUserCall>(LoadUser) : default,
                visit_store = PointerTo<PairCall>(VisitStore),
                fields = rules.Info.Schema.Describe(scratch, out nuint count),
                field_count = count,
            });
        }

        static World WorldAt(void* world) => (World)Binding.Of(world).Target;

        [MonoPInvokeCallback(typeof(FrameCall))]
        static void Predict(void* user, FdsyncFrame* frame) => Binding.Of(user).Play(frame, (it, lent) => ((WorldRules)it).Predict(lent));

        [MonoPInvokeCallback(typeof(FrameCall))]
        static void StartWorld(void* world, FdsyncFrame* frame) => Binding.Of(world).Play(frame, (it, lent) => ((World)it).Start(lent));

        [MonoPInvokeCallback(typeof(FrameCall))]
        static void StepWorld(void* world, FdsyncFrame* frame) => Binding.Of(world).Play(frame, (it, lent) => ((World)it).Step(lent));

        [MonoPInvokeCallback(typeof(SaveUserCall))]
        static nuint SaveUser(void* world, uint seat, void* buffer, nuint size) =>
            Binding.Of(world).Save(buffer, size, (int)seat, (it, of, record) => ((IKeepsRecords)it).SaveUser(of, record));

        [MonoPInvokeCallback(typeof(LoadUserCall))]
        static byte LoadUser(void* world, uint seat, void* data, nuint length) =>
            Binding.Of(world).Load(data, length, (int)seat, (it, of, record) => ((IKeepsRecords)it).LoadUser(of, record));

        [MonoPInvokeCallback(typeof(PairCall))]
        static void Publish(void* world, void* publisher)
        {
            Binding binding = Binding.Of(world);
            binding.Publisher.Lent = publisher;
            try { WorldAt(world).Publish(binding.Publisher); }
            catch (Exception exception) { binding.Fail(exception); }
            binding.Publisher.Lent = null;
        }

        [MonoPInvokeCallback(typeof(PairCall))]
        static void VisitStore(void* world, void* room)
        {
            Binding binding = Binding.Of(world);
            binding.Store.Lent = room;
            try { WorldAt(world).VisitStore(binding.Store); }
            catch (Exception exception) { binding.Fail(exception); }
            binding.Store.Lent = null;
        }

        [MonoPInvokeCallback(typeof(SeatCall))]
        static void SightOf(void* world, uint seat, void* place)
        {
            // A world that throws shows nothing, rather than all that it hides.
            Sight sight = Sight.From(0, 0, 0, 0);
            try { sight = WorldAt(world).SightOf((int)seat); }
            catch (Exception exception) { Binding.Of(world).Fail(exception); }
            var it = (FdsyncSight*)place;
            (it->own, it->centre[0], it->centre[1], it->centre[2], it->radius) = (sight.Own, sight.X, sight.Y, sight.Z, sight.Radius);
        }

        [MonoPInvokeCallback(typeof(AskCall))]
        static byte MaySee(void* world, uint seat, uint entity)
        {
            try { return Native.Flag(WorldAt(world).MaySee((int)seat, entity)); }
            catch (Exception exception) { Binding.Of(world).Fail(exception); }
            return 0;
        }

        [MonoPInvokeCallback(typeof(AskCall))]
        static byte Predicts(void* world, uint seat, uint entity)
        {
            try { return Native.Flag(WorldAt(world).Predicts((int)seat, entity)); }
            catch (Exception exception) { Binding.Of(world).Fail(exception); }
            return 0;
        }

        [MonoPInvokeCallback(typeof(WeighCall))]
        static uint Importance(void* world, uint seat, uint entity)
        {
            try { return WorldAt(world).Importance((int)seat, entity); }
            catch (Exception exception) { Binding.Of(world).Fail(exception); }
            return 1;
        }

        [MonoPInvokeCallback(typeof(PairCall))]
        static void EnterRoom(void* world, void* room)
        {
            try { WorldAt(world).EnterRoom(Native.Text((byte*)room)); }
            catch (Exception exception) { Binding.Of(world).Fail(exception); }
        }

        [MonoPInvokeCallback(typeof(SeatCall))]
        static void Welcome(void* world, uint seat, void* user)
        {
            try { WorldAt(world).Welcome((int)seat, Native.Text((byte*)user)); }
            catch (Exception exception) { Binding.Of(world).Fail(exception); }
        }
    }
}
