// Keys, and the tokens that let users in.
namespace FDSync
{
    /// <summary>This belongs on a host or a backend: whoever has the key can enter any room.</summary>
    public static unsafe class Tokens
    {
        /// <summary>Writes a new secret key to a file. It never overwrites.</summary>
        public static void CreateKey(string keyFile)
        {
            using var scratch = new Scratch();
            Native.Check(Native.fdsync_create_key(scratch.Text(keyFile)));
        }

        /// <summary>Lets a user into a room. The first token of a room sets its options. Names have 1 to 32 bytes.</summary>
        public static string Mint(string keyFile, string room, string user, Options options = null)
        {
            using var scratch = new Scratch();
            byte* token = stackalloc byte[(int)Native.TOKEN_SIZE];
            FdsyncOption* first = (options ?? new Options()).Describe(scratch, out nuint count);
            Native.Check(Native.fdsync_mint_token(
                scratch.Text(keyFile), scratch.Text(room), scratch.Text(user), first, count, token, Native.TOKEN_SIZE));
            return Native.Text(token);
        }
    }
}
