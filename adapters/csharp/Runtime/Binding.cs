// The managed objects behind the pointers that the library passes back, and their exceptions.
using System;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace FDSync
{
    // The first exception of a game's methods, on whichever thread. None may unwind into C.
    internal sealed class Fault
    {
        Exception first;

        public void Note(Exception exception) => Interlocked.CompareExchange(ref first, exception, null);

        public Exception Take() => Interlocked.Exchange(ref first, null);

        public void ThrowIfAny()
        {
            if (Take() is Exception exception) ExceptionDispatchInfo.Capture(exception).Throw();
        }
    }

    // A game, a world, or what makes those.
    internal sealed unsafe class Binding
    {
        public readonly object Target;
        public readonly Fault Fault;
        public readonly Frame Frame = new Frame();
        public readonly StateWriter Writer = new StateWriter();
        public readonly StateReader Reader = new StateReader();
        public readonly Publisher Publisher = new Publisher();
        // A world's.
        public Store Store;
        GCHandle handle;
        // A method that has no frame to fail with leaves this for the next that has.
        byte[] failure;

        public Binding(object target, Fault fault)
        {
            (Target, Fault) = (target, fault);
            handle = GCHandle.Alloc(this);
        }

        public void* Pointer => (void*)GCHandle.ToIntPtr(handle);

        public static Binding Of(void* pointer) => (Binding)GCHandle.FromIntPtr((IntPtr)pointer).Target;

        public void Free()
        {
            if (handle.IsAllocated) handle.Free();
        }

        public void Fail(Exception exception)
        {
            Fault.Note(exception);
            string message = exception.GetType().Name;
            try { message += ": " + exception.Message; } catch (Exception) { message += ", whose Message throws"; }
            failure = failure ?? Native.Utf8(message.Replace('\0', ' '));
        }

        public void Play(FdsyncFrame* frame, Action<object, Frame> method)
        {
            Frame.Lent = frame;
            try
            {
                if (failure == null) method(Target, Frame);
            }
            catch (Exception exception) { Fail(exception); }
            Frame.Close();
            if (failure == null) return;
            fixed (byte* message = failure) Native.fdsync_frame_fail(frame, message);
        }

        public nuint Save(void* buffer, nuint size, int seat, Action<object, int, StateWriter> method)
        {
            Writer.Begin(buffer, size);
            try
            {
                if (failure == null) method(Target, seat, Writer);
            }
            catch (Exception exception) { Fail(exception); }
            nuint wanted = Writer.End();
            // More than any state may take, so that no half of one is kept.
            return failure == null ? wanted : uint.MaxValue;
        }

        public byte Load(void* data, nuint length, int seat, Action<object, int, StateReader> method)
        {
            try
            {
                method(Target, seat, data == null ? null : Reader.Begin(data, length));
                if (Reader.Remaining == 0) return 1;
                throw new System.IO.InvalidDataException($"Load left {Reader.Remaining} bytes of the state unread.");
            }
            catch (Exception exception) { Fault.Note(exception); }
            finally { Reader.Begin(null, 0); }
            return 0;
        }
    }
}
